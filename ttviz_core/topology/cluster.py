"""Joins the descriptors and mesh mappings of all hosts into one system."""

import re
from collections.abc import Iterator
from pathlib import Path

from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import first_line
from ttviz_core.engine.job import Job
from ttviz_core.ingest import documents, side_files
from ttviz_core.topology import chip_layout, descriptor
from ttviz_core.topology.chip_layout import Chip, GridCell
from ttviz_core.topology.descriptor import Descriptor


def convert(job: Job) -> None:
    paths, expected = side_files.latest_run(job.source.paths("cluster"))
    hosts = {rank: descriptor.read(path) for rank, path in paths.items()}
    notes = []
    if len(hosts) < expected:
        notes.append(f"The run had {expected:,} hosts, but there are descriptors for only {len(hosts):,} of them.")
    meshes: dict[int, list[dict[int, GridCell]]] = {rank: [] for rank in hosts}
    for path in sorted(job.source.paths("mesh"), key=lambda path: -path.stat().st_mtime):
        try:
            for rank, cells in _mappings(path, expected):
                meshes.get(rank, []).append(cells)
        except (OSError, ValueError) as error:
            notes.append(f"The mesh mapping {path.name} was left out: {first_line(error)}.")

    links = list(_links(hosts))
    pairs = [
        ((link["rank"], link["chip_id"]), (link["peer_rank"], link["peer_chip_id"]))
        for link in links
        if "peer_rank" in link
    ]
    layout = chip_layout.arrange(
        {rank: chip_layout.Host(sorted(host.chips), host.coordinates, meshes[rank]) for rank, host in hosts.items()},
        pairs,
    )
    groups = chip_layout.components(chip_layout.neighbours(layout.cells, pairs))
    group_of = {chip: number for number, group in enumerate(groups) for chip in group}
    job.write_rows("_cluster_chips", (_chip(hosts, chip, cell, group_of[chip]) for chip, cell in layout.cells.items()))
    job.write_rows("_cluster_links", links)
    job.write_rows(
        "_cluster_hosts",
        (
            {"rank": rank, "file": paths[rank].name, "placed_by": layout.rules[rank], "is_cut_off": host.is_cut_off}
            for rank, host in hosts.items()
        ),
    )
    job.write_rows("_cluster_notes", ({"note": note} for note in notes))


def _chip(hosts: dict[int, Descriptor], chip: Chip, cell: GridCell, group: int) -> Row:
    rank, chip_id = chip
    host = hosts[rank]
    coordinates = dict(zip(("x", "y", "rack", "shelf"), host.coordinates.get(chip_id, ()), strict=False))
    place = {"rank": rank, "chip_id": chip_id, "drawn_x": cell[0], "drawn_y": cell[1], "linked_group": group}
    return host.chips[chip_id] | coordinates | place


def _mappings(path: Path, hosts: int) -> list[tuple[int, dict[int, GridCell]]]:
    """A file may join those of several hosts and runs. Each part then starts with its old name, in a comment."""
    found = []
    for part in re.split(r"^---[ \t]*", documents.read_text(path, documents.MAX_YAML_BYTES), flags=re.MULTILINE):
        comment = re.match(r"\s*#.*?(\S+\.yaml)", part)
        rank, stated_hosts = side_files.numbering(comment[1] if comment else path.name) or (0, 1)
        if stated_hosts == hosts:
            positions = descriptor.positions(documents.parse_yaml(part), 2)
            found.append((rank, {chip: (column, row) for chip, (row, column) in positions.items()}))
    return found


def _links(hosts: dict[int, Descriptor]) -> Iterator[Row]:
    owners: dict[int | None, list[Chip]] = {}
    for rank, host in hosts.items():
        for chip_id, facts in host.chips.items():
            owners.setdefault(facts.get("unique_id"), []).append((rank, chip_id))
    # Sets, because both hosts list a link between them.
    joined, loose = set(), set()
    for rank, host in hosts.items():
        joined |= {tuple(sorted([(rank, *near), (rank, *far)])) for near, far in host.links}
        for near, far in host.remote_links:
            peers = [chip for chip in owners.get(far.chip, ()) if chip[0] != rank]
            if len(peers) == 1:
                joined.add(tuple(sorted([(rank, *near), (*peers[0], far.channel)])))
            else:
                loose.add((rank, *near, *far))
    own = ("rank", "chip_id", "channel")
    for one, other in sorted(joined):
        yield dict(zip((*own, "peer_rank", "peer_chip_id", "peer_channel"), (*one, *other), strict=True))
    for values in sorted(loose):
        yield dict(zip((*own, "peer_unique_id", "peer_channel"), values, strict=True))
