"""How NoC timelines are recognised, and which of them make one report."""

import re
from pathlib import Path

from ttviz_core.engine.source import Source
from ttviz_core.ingest.formats import Companion, Format, Head
from ttviz_core.noc import timeline_files

_TIMELINE_KEY = re.compile(r'"(common_info|noc_transfers|timestep_data)"\s*:')
_FACTS = """
    SELECT any_value(arch) AS arch, (SELECT count(DISTINCT chip) FROM _npe_chips) AS chips, NULL AS recorded,
        false AS is_modelled
    FROM npe_timelines"""


def _recognises(head: Head) -> bool:
    return head.text.lstrip().startswith("{") and _TIMELINE_KEY.search(head.text) is not None


def _explain(head: Head) -> str | None:
    text = head.text.lstrip()
    if text.startswith("[") and '"proc"' in text and '"sx"' in text:
        return (
            "is a raw NoC trace, not a timeline. "
            "Run tt-npe's `npe_analyze_noc_trace_dir.py <logs folder> -e` and open the timeline it writes."
        )
    if text.startswith(("`", "/", "#")) and _TIMELINE_KEY.search(text):
        return "has a comment or a code fence before its JSON. Delete all before the first {."
    return None


def _gather(paths: list[Path], folder_name: str) -> Source:
    folder = paths[0].parent
    files = timeline_files.listed(folder, paths)
    if len(files) == 1:
        return Source("npe", timeline_files.stem(files[0][1]), tuple(files))
    return Source("npe", folder.parent.name if folder_name == timeline_files.FOLDER else folder_name, tuple(files))


FORMATS = (
    Format(
        role="timeline",
        recognises=_recognises,
        describe=lambda path, _: Source("npe", timeline_files.stem(path), (("timeline", path),)),
        explain=_explain,
        missing="NoC timeline. Profile with --collect-noc-traces, and give the npe_viz folder or a file in it.",
        facts=_FACTS,
        checked=lambda _: ("npe_timesteps", "npe_transfers", "npe_route_links"),
        gather=_gather,
        companion=Companion("ops", lambda folder, _: timeline_files.beside_trace(folder)),
    ),
)
