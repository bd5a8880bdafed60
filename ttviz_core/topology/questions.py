"""What a run can be asked about the system that it ran on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ttviz_core.basics import lazy
from ttviz_core.basics.answer import Table
from ttviz_core.engine.questions import Questions

if TYPE_CHECKING:
    from ttviz_core.topology import system
    from ttviz_core.topology.answers import SystemChip, TensixCore, Topology
else:
    (system,) = lazy.modules("ttviz_core.topology", "system")


class TopologyQuestions(Questions):
    def topology(self) -> Topology:
        """The system's chips and how they are linked. With a trace, each chip has its device time."""
        return system.topology(self._database)

    def ethernet_links(self, chip: SystemChip | None = None) -> Table:
        """Every link once, or those of one chip, each seen from that chip."""
        return system.links(self._database, chip).table()

    def chip_cores(self, chip: SystemChip) -> list[TensixCore]:
        """A chip's compute cores. Empty when it is not known which of them are harvested."""
        return system.cores(self._database, chip)
