"""Which part of a trace a report covers."""

from dataclasses import dataclass, field, replace

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.engine.database import Database, Query
from ttviz_core.perf import stretches
from ttviz_core.perf.stretches import END_OF_TRACE, SIGNPOSTS, WHOLE_TRACE, Stretch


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
        return self._cut(self._scores, "true" if signposts else "kind != 'signpost'")

    def merged(self) -> "ResolvedWindow":
        return replace(self, window=replace(self.window, merge_devices=True))

    def unmerged(self) -> "ResolvedWindow":
        return replace(self, window=replace(self.window, merge_devices=False))

    @property
    def _scores(self) -> str:
        return "_merged_scores" if self.window.merge_devices else "_unmerged_scores"

    def _cut(self, table: str, wanted: str) -> Query:
        inside = "launch_position BETWEEN $first_position AND $last_position AND id BETWEEN $first_id AND $last_id"
        if self.window.one_pass:
            inside += " AND NOT is_one_time"
        ends = {"first_position": self.first_position, "last_position": self.last_position}
        ends |= stretches.id_range(self.window)
        first_op = f"SELECT min(position) AS first_op FROM {self._scores} WHERE {inside} AND kind != 'signpost'"
        if not self.window.host_ops:
            wanted += " AND category IS DISTINCT FROM 'Host'"
        # The wait before the window's first op belongs to whatever came earlier.
        return self.database.query(
            f"""SELECT * REPLACE (CASE WHEN position > $first_op::BIGINT THEN gap_us END AS gap_us)
            FROM {table} WHERE {inside} AND {wanted}""",
            **ends,
            **self.database.query(first_op, **ends).one(),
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
    doubts: list[Doubt] = []
    return ResolvedWindow(database, window, *_stretch(database, window, doubts), doubts)


def _stretch(database: Database, window: Window, doubts: list[Doubt]) -> Stretch:
    if window.whole:
        return WHOLE_TRACE
    if window.one_pass and (judged := database.query("FROM _perf_passes WHERE is_judged").first()):
        return Stretch(judged["first_position"], judged["last_position"], judged["label"])
    if window.section_id is not None:
        query = "FROM _perf_sections WHERE section_id = $number"
        return stretches.of_section(_numbered(database, query, "section", window.section_id))
    if window.iteration is not None:
        query = "FROM _perf_iterations WHERE iteration = $number"
        return stretches.of_iteration(_numbered(database, query, "iteration", window.iteration))
    has_cuts = window.start_signpost is not None or window.end_signpost is not None
    if has_cuts and (cut := stretches.between_signposts(database.query(SIGNPOSTS).rows(), window, doubts)):
        return cut
    default = database.query("FROM _perf_default_window").first()
    return WHOLE_TRACE if default is None else Stretch(**default)


def _numbered(database: Database, query: str, noun: str, number: int) -> Row:
    row = database.query(query, number=number).first()
    if row is None:
        raise ReportError(f"The trace has no {noun} {number}. The view perf_{noun}s lists those it has.")
    return row
