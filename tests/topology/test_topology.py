import json
import math
import os
import shutil
from collections import Counter

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as some

from tests.support import apps, build
from ttviz_core import ReportError, library, open_run
from ttviz_core.charts import topology as charts
from ttviz_core.topology import chip_layout, descriptor

MESH = "physical_chip_mesh_coordinate_mapping"


def system(chips=2, pairs=((0, 1),), **keys):
    return {
        "arch": dict.fromkeys(range(chips), "wormhole_b0"),
        "ethernet_connections": [[{"chip": a, "chan": n}, {"chip": b, "chan": n}] for n, (a, b) in enumerate(pairs)],
        "chips_with_mmio": [{0: 1}],
        "harvesting": {chip: {"harvest_mask": 0b100001} for chip in range(chips)},
    } | keys


def write(folder, content, name="cluster_descriptor.yaml", modified=None):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    if modified:
        os.utime(folder / name, (modified, modified))
    return folder


def two_hosts(folder):
    ids = (2**64 - 1, 2**64 - 2)
    for rank in (0, 1):
        remote = [[{"chip": 1, "chan": 8 + rank}, {"remote_chip_id": ids[1 - rank], "chan": 9 - rank}]]
        remote += [[{"chip": 0, "chan": 5}, {"remote_chip_id": 77, "chan": 5}]] * rank
        host = system(chip_unique_ids={0: rank, 1: ids[rank]}, ethernet_connections_to_remote_devices=remote)
        write(folder, host, f"cluster_descriptor_{rank + 1}_of_2.yaml", modified=2000)
    return folder


def rows(run, view):
    return run._database.query(f"FROM {view}").rows()


def cells(run):
    return {(chip["rank"], chip["chip_id"]): (chip["drawn_x"], chip["drawn_y"]) for chip in rows(run, "cluster_chips")}


def rules(run):
    return [host["placed_by"] for host in rows(run, "cluster_hosts")]


def expected(samples, prefix):
    facts = json.loads((samples / "cluster/expected.json").read_text())
    return {samples / "cluster" / name: own for name, own in facts.items() if name.startswith(prefix)}


def test_single_host_samples(sample_cache):
    for path, facts in expected(sample_cache, "single_host").items():
        with open_run(path) as run:
            chips, links = rows(run, "cluster_chips"), rows(run, "cluster_links")
        pairs = Counter((link["chip_id"], link["peer_chip_id"]) for link in links if link["reach"] == "within host")
        pcie = {str(chip["chip_id"]): chip["pcie_index"] for chip in chips if chip["is_host_attached"]}
        places = [(c["shelf_x"], c["shelf_y"], c["rack"], c["shelf"]) for c in chips if c["shelf"] is not None]
        assert facts | {"arch": [name.lower().removesuffix("_b0") for name in facts["arch"]]} == {
            "chips": len({(chip["drawn_x"], chip["drawn_y"]) for chip in chips}),
            "arch": sorted({chip["arch"] for chip in chips}),
            "board_types": Counter(chip["board_type"] for chip in chips),
            "link_entries": pairs.total(),
            "links": pairs.total(),
            "linked_chip_pairs": len(pairs),
            "pairs_by_link_count": Counter(map(str, pairs.values())),
            "components": len({chip["linked_group"] for chip in chips}),
            "mmio_chips": sorted(map(int, pcie)),
            "mmio_pcie_index": "same as chip id" if all(key == str(index) for key, index in pcie.items()) else pcie,
            "remote_link_entries": len(links) - pairs.total(),
            "chips_with_coords": len(places),
            "distinct_coords": len(set(places)),
            "chips_by_harvested_line_count": Counter(str(chip["harvest_mask"].bit_count()) for chip in chips),
        }, path.name
        for chip in chips:
            if sizes := {"wormhole": (80, 8), "blackhole": (140, 10)}.get(chip["arch"]):
                assert chip["usable_cores"] == sizes[0] - sizes[1] * chip["harvest_mask"].bit_count()


def test_multi_host_samples(sample_cache):
    for path, facts in expected(sample_cache, "multi_host").items():
        with open_run(path) as run:
            chips, reach = rows(run, "cluster_chips"), Counter(link["reach"] for link in rows(run, "cluster_links"))
        ids, ranks = {int(chip["unique_id"]) for chip in chips}, sorted({chip["rank"] for chip in chips})
        assert facts == {
            "hosts": len(ranks),
            "chips": len({(chip["drawn_x"], chip["drawn_y"]) for chip in chips}),
            "distinct_unique_ids": len(ids),
            "intra_host_links": reach["within host"],
            "remote_link_entries": 2 * reach["between hosts"] + reach["unresolved"],
            "inter_host_links": reach["between hosts"],
            "unresolved_remote_entries": reach["unresolved"],
            "mmio_chips_by_rank": [
                sorted(chip["chip_id"] for chip in chips if chip["rank"] == rank and chip["is_host_attached"])
                for rank in ranks
            ],
            "unique_ids_above_2_53": sum(number > 2**53 for number in ids),
            "unique_ids_above_2_63": sum(number > 2**63 for number in ids),
        }, path.name


def test_joined_mesh_mapping_takes_ranks_from_its_comments(samples, tmp_path):
    for part in ("multi_host", "mesh_mapping_constructed"):
        shutil.copytree(samples / "cluster" / part / "dual_t3k", tmp_path / "run", dirs_exist_ok=True)
        (tmp_path / "run").chmod(0o755)
    run = open_run(tmp_path / "run")
    assert rules(run) == ["mesh", "mesh"]
    assert [cells(run)[chip] for chip in ((0, 5), (0, 6), (1, 6), (1, 5))] == [(0, 0), (3, 0), (0, 3), (3, 4)]


def test_hosts_are_joined_by_unique_id(tmp_path):
    run = open_run(two_hosts(tmp_path / "run"))
    assert run.topology().verdict() == (
        "4 Wormhole chips on 2 hosts, joined by 3 Ethernet links, 1 of them between hosts. "
        "1 link leads to chips that were not captured."
    )
    assert run.sql("SELECT peer_unique_id FROM cluster_links WHERE reach = 'between hosts'").iloc[0, 0] == str(
        2**64 - 2
    )
    assert run.topology().doubts == []


def test_the_newest_complete_run_of_a_reused_folder_is_read(tmp_path):
    folder = two_hosts(tmp_path / "run")
    assert len(cells(open_run(write(folder, system(3), modified=2000)))) == 4
    assert len(cells(open_run(write(folder, system(3), modified=3000)))) == 3
    (folder / "cluster_descriptor_1_of_2.yaml").unlink()
    assert len(cells(open_run(write(folder, system(3), modified=1000)))) == 3
    (folder / "cluster_descriptor.yaml").unlink()
    assert "descriptors for only 1" in str(open_run(folder).topology().doubts[0])


@pytest.mark.parametrize(
    ("mesh", "rule", "second"),
    [
        ("chips: {0: [0, 0], 1: [1, 0]}", "mesh", (0, 1)),
        ("chips: {0: [0, 0]}", "coordinates", (2, 0)),
        ("chips: {0: [0, 0], 1: [0, 0]}", "coordinates", (2, 0)),
        (f"# {MESH}_1_of_4.yaml\nchips: {{0: [0, 0], 1: [1, 0]}}", "coordinates", (2, 0)),
        ("chips: {0: [", "coordinates", (2, 0)),
    ],
)
def test_only_a_sound_mesh_mapping_overrides_the_shelves(tmp_path, mesh, rule, second):
    folder = write(tmp_path / "run", system() | {"chips": {0: [0, 0, 0, 0], 1: [0, 0, 0, 1]}})
    run = open_run(write(folder, mesh, f"{MESH}.yaml"))
    assert (rules(run), cells(run)[0, 1]) == ([rule], second)
    assert any(MESH in str(note) for note in run.topology().doubts) == mesh.endswith("[")


def arranged(count, pairs):
    links = [((0, a), (0, b)) for a, b in pairs]
    layout = chip_layout.arrange({0: chip_layout.Host(list(range(count)), {}, [])}, links)
    assert len(set(layout.cells.values())) == count
    return layout.rules[0], sum(math.dist(layout.cells[a], layout.cells[b]) == 1 for a, b in links)


@given(some.permutations(range(32)))
def test_grids_and_tori_are_found_whatever_the_chip_ids(ids):
    grid = [(n, n + 1) for n in range(32) if n % 8 < 7] + [(n, n + 8) for n in range(24)]
    wraps = [(n, n + 7) for n in range(0, 32, 8)] + [(n, n + 24) for n in range(8)]
    assert arranged(32, [(ids[a], ids[b]) for a, b in grid]) == ("grid", 52)
    assert arranged(32, [(ids[a], ids[b]) for a, b in grid + wraps]) == ("hops", 52)


@given(some.lists(some.tuples(some.integers(0, 11), some.integers(0, 11)), max_size=30))
def test_any_links_give_each_chip_its_own_cell(pairs):
    assert arranged(12, pairs) == arranged(12, pairs[::-1])


def test_harvested_rows_and_pci_address(tmp_path):
    run = open_run(write(tmp_path / "run", yaml.safe_dump(system()) + "chip_pci_bdfs:\n  0: 0000:41:00.0\n"))
    first, second = run.topology().chips
    assert (first.pci_location, first.is_host_attached, second.is_host_attached) == (
        "0000:41:00.0",
        True,
        False,
    )
    assert {core.noc_y for core in run.chip_cores(first) if core.is_harvested} == {1, 7}


_KEYS = [*system(), "chips", "boards", "boardtype", "chip_unique_ids", "ethernet_connections_to_remote_devices"]
_VALUES = some.recursive(
    some.none() | some.integers(-1, 2) | some.integers() | some.text(max_size=4),
    lambda inner: (
        some.lists(inner, max_size=4)
        | some.dictionaries(some.sampled_from(["0", "1", "chip", "chan", "chips", "harvest_mask"]), inner)
    ),
    max_leaves=8,
)


@given(some.sampled_from(_KEYS), _VALUES, some.integers(0, 400))
def test_the_parser_reads_or_refuses_anything(key, value, cut):
    changed = system() | {key: value}
    for text in (json.dumps(changed), yaml.safe_dump(changed), yaml.safe_dump(changed)[:cut]):
        try:
            parsed = descriptor.parse(text)
        except ValueError:
            continue
        assert parsed.chips
        assert all(port.chip in parsed.chips for link in parsed.links for port in link)


def test_every_spelling_reads_the_same():
    texts = (
        json.dumps({"data": system()}),
        yaml.safe_dump(system()),
        yaml.safe_dump(system(), default_flow_style=True),
    )
    first, *rest = map(descriptor.parse, texts)
    assert rest == [first, first]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("text", ["arch: {0: [", "", "- " * 1000, yaml.safe_dump(system(1))], ids=range(4))
def test_a_damaged_descriptor_spares_its_memory_report(tmp_path, text):
    build.memory_report(tmp_path / "run", [build.op()])
    library.add_path(write(tmp_path / "run", text))
    run = open_run(tmp_path / "run")
    assert len(run.sql("FROM operations")) == 1
    with pytest.raises(ReportError, match=r"cluster_descriptor\.yaml cannot be read"):
        run.topology()


def test_device_time_follows_the_hosts(tmp_path):
    for host in (0, 1):
        build.trace(tmp_path / f"{host}.csv", [build.row(ns=1000 * (1 + 2 * host + n), device=n) for n in (0, 1)])
    run = open_run(two_hosts(tmp_path / "run"), tmp_path / "0.csv", tmp_path / "1.csv")
    found = run.topology()
    assert {chip.key: chip.device_time_us for chip in found.chips} == {"0:0": 1, "0:1": 2, "1:0": 3, "1:1": 4}
    assert found.doubts == []
    (doubt,) = open_run(write(tmp_path / "small", system(1, ())), tmp_path / "0.csv").topology().doubts
    assert "ran on 2 devices, and this system lacks 1" in str(doubt)
    figure = charts.system(found)
    assert {"Links", "Links between hosts", "Links to chips not captured"} <= {trace.name for trace in figure.data}


def test_page(tmp_path):
    library.add_path(write(tmp_path / "split", system(4, [(0, 1), (0, 1), (2, 3)])), name="split")
    build.trace(tmp_path / "timed.csv", [build.row(device=0), build.row(device=1)])
    library.add_path(tmp_path / "timed.csv", name="timed")
    build.memory_report(tmp_path / "broken", [build.op()])
    library.add_path(write(tmp_path / "broken", "arch: {0: ["), name="broken")

    app = apps.link("topology")
    assert "build/tools/umd/topology" in apps.text(app)
    assert "cluster_descriptor.yaml cannot be read" in apps.text(apps.link("topology", memory="broken"))
    app = apps.link("topology", memory="broken", cluster="split", perf="timed", chip="0:2")
    text = apps.text(app)
    for part in (
        "4 Wormhole chips on 1 host",
        "2 groups",
        "(0, 1), (2, 3)",
        "Colour is device time",
        "64 usable cores",
    ):
        assert part in text
    assert [len(table.value) for table in app.dataframe] == [4, 1]
    assert len(apps.link("topology", cluster="split", panel="Links").dataframe[0].value) == 3
