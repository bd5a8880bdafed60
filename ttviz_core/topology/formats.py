"""How cluster descriptors are recognised, and which of them make one system."""

import re
from pathlib import Path

from ttviz_core.engine.source import Source
from ttviz_core.ingest import side_files
from ttviz_core.ingest.formats import Format, Head

_ARCH = re.compile(r'^arch\s*:|"arch"\s*:\s*[{\[]', re.MULTILINE)
_OTHER_KEY = re.compile(
    r'^(chips|chips_with_mmio|ethernet_connections|harvesting)\s*:|"(ethernet_connections|chips_with_mmio)"\s*:',
    re.MULTILINE,
)
_ONLY_ARCH = re.compile(r"arch:.*(\n[ }].*)*\n*\w*")
_SOC_KEY = re.compile(r"^functional_workers\s*:", re.MULTILINE)
_FACTS = "SELECT mode(arch) AS arch, count(*) AS chips, NULL AS recorded, false AS is_modelled FROM cluster_chips"


def _explain(head: Head) -> str | None:
    if side_files.is_mesh_mapping(head.path.name):
        return "only places the chips of a cluster. Open a folder that holds it and cluster_descriptor.yaml."
    if _ONLY_ARCH.fullmatch(head.text):
        return "is a cluster descriptor that is cut off in its first list. Copy the file again."
    if _SOC_KEY.search(head.text):
        return "describes the cores of one kind of chip, not a system. Open a report's cluster_descriptor.yaml."
    return None


def _describe(path: Path, folder_name: str) -> Source:
    beside = [(role, file) for role, file in side_files.find(path.parent) if role in ("cluster", "mesh")]
    if ("cluster", path) in beside:
        return Source("cluster", folder_name or path.stem, tuple(beside))
    return Source("cluster", path.stem, (("cluster", path),))


FORMATS = (
    Format(
        role="cluster",
        recognises=lambda head: bool(_ARCH.search(head.text) and _OTHER_KEY.search(head.text)),
        describe=_describe,
        explain=_explain,
        missing="cluster descriptor. Give the cluster_descriptor.yaml of a memory report.",
        facts=_FACTS,
        gather=lambda paths, folder_name: _describe(paths[0], folder_name),
        is_searched=lambda name: name.startswith("cluster_desc") or side_files.is_mesh_mapping(name),
    ),
)
