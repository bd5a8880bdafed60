"""A choice of a part of a trace."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Window:
    """With no choice made, the default window: the last section, or the whole of a trace without signposts.

    `one_pass` is the pass that the verdict speaks of: a warm one, without set-up and one-time work.
    """

    whole: bool = False
    one_pass: bool = False
    start_signpost: str | None = None
    end_signpost: str | None = None
    section_id: int | None = None
    iteration: int | None = None
    first_id: int | None = None
    last_id: int | None = None
    host_ops: bool = True
    merge_devices: bool = True

    def if_chosen(self) -> "Window | None":
        """None when no choice was made, for the questions that then find a pass by themselves."""
        return None if self == Window() else self
