"""What a run can be asked about its two reports together."""

from ttviz_core.engine.questions import Questions
from ttviz_core.structure.answers.link import LinkStatus
from ttviz_core.structure.link_status import about_link, link_status


class StructureQuestions(Questions):
    def link(self) -> tuple[bool, str] | None:
        """Whether the trace is linked to the memory report, and how well or why not. None unless the run has both."""
        return about_link(self._database)

    def link_status(self) -> LinkStatus | None:
        """The same as `link`, with the counts behind it."""
        return link_status(self._database)
