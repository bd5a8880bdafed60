"""The stretches of a trace that a window can name, and what each is called."""

from collections.abc import Sequence
from typing import NamedTuple

from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.window import Window

END_OF_TRACE = 1 << 62
SIGNPOSTS = "SELECT op_code AS name, position FROM _merged_scores WHERE kind = 'signpost' ORDER BY position"


class Stretch(NamedTuple):
    first_position: int
    last_position: int
    label: str


WHOLE_TRACE = Stretch(0, END_OF_TRACE, "the whole trace")


def of_section(row: Row) -> Stretch:
    return Stretch(row["first_position"], row["last_position"], f"the section '{row['name']}'")


def of_iteration(row: Row) -> Stretch:
    return Stretch(row["first_position"], row["last_position"], f"iteration {row['iteration']}")


def id_range(window: Window) -> dict[str, int]:
    """The parameters `first_id` and `last_id`. An open end lets every id through."""
    return {"first_id": window.first_id or 0, "last_id": END_OF_TRACE if window.last_id is None else window.last_id}


def between_signposts(signposts: Sequence[Row], window: Window, doubts: list[Doubt]) -> Stretch | None:
    """`signposts` are the rows of `SIGNPOSTS`. What is wrong with the choice is added to `doubts`."""

    def position(name: str | None, occurrence: int) -> int | None:
        if name is None:
            return None
        found = [signpost["position"] for signpost in signposts if signpost["name"] == name]
        if len(found) <= occurrence:
            which = "second signpost" if found else "signpost"
            fact = f"The trace has no {which} named '{name}', so that cut was skipped."
            doubts.append(Doubt("no_signpost", "A signpost was not found", fact))
            return None
        return found[occurrence]

    start = position(window.start_signpost, 0)
    end = position(window.end_signpost, int(window.end_signpost == window.start_signpost))
    if start is None and end is None:
        return None
    if start is not None and end is not None and end < start:
        fact = (
            f"The first signpost '{window.end_signpost}' comes before the first '{window.start_signpost}', "
            "so no op lies between them."
        )
        doubts.append(Doubt("reversed_signposts", "The end signpost comes before the start", fact, "Swap the two."))
    cuts = []
    if start is not None:
        cuts.append(f"after '{window.start_signpost}'")
    if end is not None:
        cuts.append(f"before '{window.end_signpost}'")
    first, last = 0 if start is None else start + 1, END_OF_TRACE if end is None else end - 1
    return Stretch(first, last, f"the ops {' and '.join(cuts)}")
