"""The one list of subjects. A new subject is a package with a `registration.py`, and a line here."""

from ttviz_core.compare import registration as compare
from ttviz_core.engine import registry
from ttviz_core.findings import registration as findings
from ttviz_core.history import registration as history
from ttviz_core.ingest import formats
from ttviz_core.memory import formats as memory_formats
from ttviz_core.memory import registration as memory
from ttviz_core.noc import formats as noc_formats
from ttviz_core.noc import registration as noc
from ttviz_core.perf import formats as perf_formats
from ttviz_core.perf import registration as perf
from ttviz_core.structure import registration as structure
from ttviz_core.topology import formats as topology_formats
from ttviz_core.topology import registration as topology


def register() -> None:
    subjects = (memory, perf, structure, noc, topology, compare, findings, history)
    registry.register(*(module.SUBJECT for module in subjects))
    formats.register(*memory_formats.FORMATS, *perf_formats.FORMATS, *noc_formats.FORMATS, *topology_formats.FORMATS)
