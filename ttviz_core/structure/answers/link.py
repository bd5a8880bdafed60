"""What questions about two reports together return."""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer


@dataclass(frozen=True)
class LinkStatus(Answer):
    """How well a trace fits a memory report. The view `link_status` describes the fields."""

    method: str | None
    launches: int
    linked: int
    passes: int
    shapes_compared: int
    reason: str | None

    @property
    def is_linked(self) -> bool:
        return not self.reason

    def __str__(self) -> str:
        if not self.is_linked:
            return f"The reports are not linked. {self.reason}"
        share = units.percent(100 * self.linked / self.launches)
        how = "by call id" if self.method == "ids" else "by op order"
        if self.shapes_compared:
            how += " and confirmed by shapes"
        if self.passes > 1:
            how += f", in the last of {self.passes} whole passes"
        return f"{self.linked:,} of {self.launches:,} device operations ({share}) are linked to the trace {how}."
