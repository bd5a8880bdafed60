"""What a run can be asked about its two reports together."""

from typing import TYPE_CHECKING

from ttviz_core.engine.questions import Questions
from ttviz_core.structure.link_status import about_link

if TYPE_CHECKING:
    pass


class StructureQuestions(Questions):
    def link(self) -> tuple[bool, str] | None:
        """Whether the trace is linked to the memory report, and how well or why not. None unless the run has both."""
        return about_link(self._database)
