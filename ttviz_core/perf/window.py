"""Which part of a trace a report covers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.database import Database, Query
from ttviz_core.perf.answers.trace import Window
from ttviz_core.perf.sections import END_OF_TRACE

SIGNPOSTS = "SELECT op_code AS name, position FROM _merged_scores WHERE kind = 'signpost' ORDER BY position"


class Stretch(NamedTuple):
    first_position: int
    last_position: int
    label: str


@dataclass(frozen=True)
class ResolvedWindow:
    """A window, resolved against one trace."""

    database: Database
    window: Window
    first_position: int
    last_position: int
    label: str
    doubts: list[Doubt] = field(default_factory=list)

    def ops(self) -> Query:
        """The window's rows of `perf_ops`, or of `perf_device_ops` when devices are not merged."""
        return self._cut("perf_ops" if self.window.merge_devices else "perf_device_ops", "true")

    def scores(self, *, signposts: bool = False) -> Query:
        """The same rows with only what their own trace row gives, which is quicker to compute."""
        table = "_merged_scores" if self.window.merge_devices else "_unmerged_scores"
        return self._cut(table, "kind != 'signpost'", keep_signposts=signposts)

    def merged(self) -> "ResolvedWindow":
        return replace(self, window=replace(self.window, merge_devices=True))

    def unmerged(self) -> "ResolvedWindow":
        return replace(self, window=replace(self.window, merge_devices=False))

    def _cut(self, table: str, is_op: str, *, keep_signposts: bool = False) -> Query:
        inside = "launch_position BETWEEN $first_position AND $last_position AND id BETWEEN $first_id AND $last_id"
        if self.window.one_pass:
            inside += " AND NOT is_one_time"
        # The wait before the window's first op belongs to whatever came earlier.
        return self.database.query(
            f"""
            SELECT * REPLACE (
                CASE WHEN position > (SELECT min(position) FROM {table} WHERE {inside} AND {is_op})
                    THEN gap_us END AS gap_us
            )
            FROM {table}
            WHERE {inside} {"" if keep_signposts else f"AND {is_op}"}
                {"" if self.window.host_ops else "AND category IS DISTINCT FROM 'Host'"}""",
            first_position=self.first_position,
            last_position=self.last_position,
            first_id=self.window.first_id or 0,
            last_id=END_OF_TRACE if self.window.last_id is None else self.window.last_id,
        )

    def left_out(self) -> str | None:
        """A sentence on what lies outside the window, if anything does."""
        if (self.first_position, self.last_position) == (0, END_OF_TRACE) or self.first_position > self.last_position:
            return None
        outside = self.database.query(
            """SELECT count(*) FILTER (position < $first) AS before, count(*) FILTER (position > $last) AS after,
                sum(device_time_us) AS device_time_us
            FROM _merged_scores WHERE kind != 'signpost' AND position NOT BETWEEN $first AND $last""",
            first=self.first_position,
            last=self.last_position,
        ).one()
        sides = [f"{units.count(outside[side], 'op')} {side} it" for side in ("before", "after") if outside[side]]
        if not sides:
            return None
        time = units.duration(outside["device_time_us"]) if outside["device_time_us"] else "no record"
        return f"That leaves out {' and '.join(sides)}, with {time} of device time."


def resolve(database: Database, window: Window) -> ResolvedWindow:
    if window.whole:
        return ResolvedWindow(database, window, 0, END_OF_TRACE, "the whole trace")
    if window.one_pass and (judged := database.query("FROM _perf_passes WHERE is_judged").first()):
        return ResolvedWindow(database, window, judged["first_position"], judged["last_position"], judged["label"])
    if window.section_id is not None:
        query = "SELECT *, 'the section ''' || name || '''' AS label FROM _perf_sections WHERE section_id = $number"
        return _stored(database, window, query, "section", window.section_id)
    if window.iteration is not None:
        query = "SELECT *, 'iteration ' || iteration AS label FROM _perf_iterations WHERE iteration = $number"
        return _stored(database, window, query, "iteration", window.iteration)
    doubts: list[Doubt] = []
    has_cuts = window.start_signpost is not None or window.end_signpost is not None
    if has_cuts and (stretch := between_signposts(database.query(SIGNPOSTS).rows(), window, doubts)):
        return ResolvedWindow(database, window, *stretch, doubts)
    default = database.query("FROM _perf_default_window").first()
    if default is None:
        return ResolvedWindow(database, window, 0, END_OF_TRACE, "the whole trace", doubts)
    return ResolvedWindow(
        database, window, default["first_position"], default["last_position"], default["label"], doubts
    )


def _stored(database: Database, window: Window, query: str, noun: str, number: int) -> ResolvedWindow:
    row = database.query(query, number=number).first()
    if row is None:
        raise ReportError(f"The trace has no {noun} {number}. The view perf_{noun}s lists those it has.")
    return ResolvedWindow(database, window, row["first_position"], row["last_position"], row["label"])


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
