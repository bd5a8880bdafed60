"""Links made by release 13c6bd7 still open their page, and each of their parameters still changes what it shows."""

import pytest

from tests.support import apps, build
from ttviz_core import cli

MEMORY = {"memory": "wh_encoder"}
TRACE = {"perf": "wh_encoder (modelled timings)"}
MARKED = {"perf": "marked"}
TIMELINES = {"npe": "timelines"}
PAGES = [
    "overview",
    "reports",
    "performance",
    "stacked",
    "buffers",
    "operations",
    "tensors",
    "graph",
    "npe",
    "topology",
    "compare",
    "history",
    "sql",
    "remote",
]

# A page, the parameters that set the scene, and the parameters to try there one at a time.
LINKS = [
    ("overview", {}, {**MEMORY, **TRACE, **TIMELINES, "cluster": "chips"}),
    ("overview", MEMORY, {"where_1": "true"}),
    ("reports", {}, {"add": "Upload"}),
    ("performance", TRACE, {"row": 4, "q": "matmul", "tab": "Charts", "order": "Execution order", "ids": "2-5"}),
    ("performance", TRACE, {"op_code": "MatmulDeviceOperation", "category": "Compute", "bound": "SLOW"}),
    ("performance", TRACE, {"input_0_memory": "L1_INTERLEAVED", "input_0_layout": "TILE", "fidelity": "HiFi2"}),
    ("performance", TRACE, {"duration": "1 µs to 10 µs", "arch": "blackhole", "experts": 2, "file_order": "true"}),
    ("performance", MARKED, {"window": "Whole trace", "host_ops": "false", "merge": "false", "true_gaps": "true"}),
    ("performance", MARKED | {"window": "Between two signposts"}, {"after": "start", "before": "stop"}),
    ("stacked", TRACE, {"by": "Category", "group": "MatmulDeviceOperation", "beside": "marked"}),
    ("stacked", MARKED, {"root": "Section", "window": "Whole trace"}),
    ("buffers", MEMORY, {"kind": "DRAM", "buffer": 1, "only": "late", "buffer_text": "linear", "range": [3, 20]}),
    ("buffers", MEMORY, {"addresses": "All", "colour": "Lateness"}),
    ("buffers", MEMORY | {"kind": "DRAM"}, {"full_scale": "true"}),
    ("operations", {"memory": "two hosts"}, {"rank": 1}),
    ("operations", MEMORY, {"op": 23, "view": "By source", "call_text": "linear", "sort": "L1 peak", "failed": "true"}),
    ("operations", MEMORY, {"device_op": "MatmulDeviceOperation", "deallocations": "false"}),
    ("operations", {"memory": "two hosts"}, {"file": "/model/net.py"}),
    ("operations", MEMORY | {"view": "By source"}, {"level": "File"}),
    ("operations", MEMORY | {"op": 23}, {"detail": "Arguments"}),
    ("tensors", MEMORY, {"tensor": 77, "tensor_text": "linear", "tensor_only": "late", "min_kib": 64}),
    ("tensors", MEMORY, {"tensor_memory": "L1", "tensor_layout": "TILE", "tensor_dtype": "BFLOAT16"}),
    ("tensors", MEMORY, {"tensor_memory_layout": "INTERLEAVED"}),
    ("graph", MEMORY | TRACE, {"around": 23, "node_colour": "Device time", "fold": "false"}),
    ("graph", MEMORY, {"frees": "true", "loads": "true"}),
    ("graph", MEMORY | {"around": "linear"}, {"hops": 1}),
    ("graph", {"memory": "two hosts", "around": "ttnn"}, {"match": "2 ttnn.relu"}),
    ("npe", TIMELINES, {"timeline": "Add_ID2", "panel": "Hot links", "step": 2, "spot": "0.1.0.NOC0_EAST"}),
    ("npe", TIMELINES, {"over": "Peak over a range", "noc": "NOC1", "event": "READ", "zone": "K"}),
    ("npe", TIMELINES | {"over": "Peak over a range"}, {"steps": [1, 2]}),
    ("topology", {"cluster": "chips"}, {"chip": "0:1"}),
    ("compare", MEMORY | TRACE, {"before_memory": "wh_encoder_tidy", "before_perf": "marked"}),
    ("compare", TIMELINES, {"before_npe": "calm"}),
    ("compare", TRACE | {"before_perf": "marked"}, {"changes": "added", "type": "MatmulDeviceOperation"}),
    ("compare", MEMORY | {"before_memory": "wh_encoder_tidy"}, {"peak_of": "DRAM"}),
    ("compare", MEMORY | TRACE | {"before_memory": "wh_oom", "before_perf": "marked"}, {"part": "Memory"}),
    ("history", {}, {"series": "second", "find": "matmul"}),
    ("sql", {}, {"query": "SELECT 42 AS answer"}),
]
CLUSTER = "arch: {0: wormhole_b0, 1: wormhole_b0}\nchips_with_mmio: [{0: 0}]\nethernet_connections: []\n"


@pytest.fixture(scope="module")
def filled_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("links")
    waiting = [build.row(gap=90_000, device=device) for device in (0, 1, 0, 1)]
    marked = [build.row(), build.signpost("start"), *waiting, build.host_op(), build.signpost("stop")]
    hosts = [build.op(rank=0), build.op("ttnn.relu", rank=0, file="/model/other.py"), build.op("ttnn.exp", rank=1)]
    build.timeline(folder / "npe_viz" / "Add_ID1.json")
    build.timeline(folder / "npe_viz" / "Add_ID2.json", (3, 6))
    (folder / "chips.yaml").write_text(CLUSTER)
    additions = [
        [build.trace(folder / "marked.csv", marked), "--series", "second"],
        [build.memory_report(folder / "two hosts", hosts)],
        [folder / "npe_viz", "--name", "timelines"],
        [build.timeline(folder / "calm.json", (3, 6))],
        [folder / "chips.yaml"],
        [TRACE["perf"], "--series", "first", "--date", "2025-01-01"],
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTVIZ_HOME", str(folder / "home"))
        assert cli.main(["demo"]) == 0
        for words in additions:
            assert cli.main(["add", *map(str, words)]) == 0
    return folder / "home"


def shown(page, parameters):
    """All that the page draws, apart from what carries an address, a random id or the time."""
    app = apps.link(page, **parameters)
    assert not [error.value for error in app.error if "failed" not in error.value]
    nodes = [node for node in app._tree if node.type not in ("page_link", "download_button", "progress", "empty")]
    return [content(node) for node in nodes if getattr(node, "proto", None)]


def content(node):
    # The bytes of a table include what lies behind its missing values.
    return node.value.to_csv() if node.type == "dataframe" else node.proto.SerializeToString(deterministic=True)


@pytest.mark.parametrize("page", PAGES)
def test_each_address_opens_its_page(page):
    titles = {"overview": "ttviz", "npe": "NPE", "sql": "SQL"}
    assert apps.link(page).title[0].value == titles.get(page, page.capitalize())


@pytest.mark.thorough(every=4)
@pytest.mark.slow
@pytest.mark.parametrize(("page", "scene", "trials"), LINKS, ids=[f"{page}:{','.join(t)}" for page, _, t in LINKS])
def test_each_parameter_changes_the_view(page, scene, trials, filled_home, monkeypatch):
    monkeypatch.setenv("TTVIZ_HOME", str(filled_home))
    plain = shown(page, scene)
    assert [name for name, value in trials.items() if shown(page, scene | {name: value}) == plain] == []


@pytest.mark.thorough(every=4)
@pytest.mark.slow
@pytest.mark.parametrize("page", sorted({page for page, _, _ in LINKS}))
def test_a_parameter_that_no_page_knows_changes_nothing(page, filled_home, monkeypatch):
    """Else any parameter would seem to work."""
    monkeypatch.setenv("TTVIZ_HOME", str(filled_home))
    scene = next(scene for name, scene, _ in reversed(LINKS) if name == page)
    assert shown(page, scene | {"unknown": 1}) == shown(page, scene)
