"""Figures along a series of runs. A point's id is its run number."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.compare.answers.check import signed_percent
from ttviz_core.history.answers.series import PEAKS, CaseTime, LevelShift, OpTypeTime, SeriesRun

MAX_OP_TYPES = len(palette.SERIES)

_MAX_TICKS = 12
_CHARS_PER_TICK = 13
_MAX_LABELLED_SHIFTS = 12
# The axis spans at least this share of the values, so that noise does not look like a change.
_LEAST_SPAN = 0.2


@dataclass(frozen=True)
class _Line:
    """`caveats` says, by run number, why a value is incomplete."""

    name: str
    colour: str
    values: dict[int, float]
    caveats: dict[int, str]
    shifts: list[LevelShift]

    @property
    def joined(self) -> dict[int, float]:
        """The values that the line runs through. An incomplete run stands apart, unless most runs are."""
        whole = {number: value for number, value in self.values.items() if number not in self.caveats}
        return whole if 2 * len(whole) > len(self.values) else self.values


def device_time(runs: list[SeriesRun], shifts: list[LevelShift]) -> go.Figure:
    line = _time_line("Device time", palette.VIOLET, runs, "device_time_us", _of(shifts, "device_time"))
    return _chart(runs, [line], "Device time", 320, is_time=True)


def op_types(runs: list[SeriesRun], rows: list[OpTypeTime], shifts: list[LevelShift]) -> go.Figure:
    """`rows` are those of `history_op_types`, for at most `MAX_OP_TYPES` types."""
    lines = [
        _time_line(
            name,
            colour,
            [row for row in rows if row.op_type == name],
            "device_time_us",
            _of(shifts, "op_type", name),
        )
        for name, colour in zip(dict.fromkeys(row.op_type for row in rows), palette.SERIES, strict=False)
    ]
    return _chart(runs, lines, "Device time", 340, is_time=True)


def case(runs: list[SeriesRun], rows: list[CaseTime], shifts: list[LevelShift]) -> go.Figure:
    """`rows` are those of `history_cases`, for one case."""
    line = _time_line("Time per call", palette.VIOLET, rows, "time_per_call_us", _of(shifts, "case", rows[0].case_key))
    return _chart(runs, [line], "Time per call", 260, is_time=True)


def peak(runs: list[SeriesRun], measure: str, shifts: list[LevelShift], *, across: int = 1) -> go.Figure:
    """`across` is how many charts share the width of the page."""
    values: dict[int, float] = {run.run_number: size for run in runs if (size := run.peak_bytes(measure)) is not None}
    caveats = {run.run_number: "The run failed, and may not have reached its peak" for run in runs if run.has_failed}
    line = _Line(PEAKS[measure], palette.BLUE, values, caveats, _of(shifts, measure))
    per = "bank" if measure == "dram_peak" else "core"
    return _chart(runs, [line], f"{PEAKS[measure]} per {per}", 280, is_time=False, ticks=_MAX_TICKS // across)


def _of(shifts: list[LevelShift], measure: str, subject: str | None = None) -> list[LevelShift]:
    return [shift for shift in shifts if (shift.measure, shift.subject) == (measure, subject)]


def _time_line(
    name: str, colour: str, rows: Sequence[SeriesRun | OpTypeTime | CaseTime], column: str, shifts: list[LevelShift]
) -> _Line:
    values = {row.run_number: getattr(row, column) for row in rows if getattr(row, column) is not None}
    caveats = {
        row.run_number: f"Incomplete: no time for {units.count(row.untimed_ops, 'op')}"
        for row in rows
        if row.untimed_ops
    }
    return _Line(name, colour, values, caveats, shifts)


def _chart(
    runs: list[SeriesRun], lines: list[_Line], title: str, height: int, *, is_time: bool, ticks: int = _MAX_TICKS
) -> go.Figure:
    if is_time:
        partial = {
            run.run_number: "Incomplete: the trace holds only a part of the run" for run in runs if run.incomplete
        }
        lines = [replace(line, caveats=line.caveats | partial) for line in lines]
    values = [value for line in lines for value in line.joined.values()] or [0]
    unit, scale = (base.time_scale if is_time else base.size_scale)(max(values))
    worded = units.duration if is_time else units.size
    chart = base.figure(height, y=f"{title} ({unit})", showlegend=len(lines) > 1, hoverdistance=30)
    low, high = min(values) / scale, max(values) / scale
    pad = max(0.18 * (high - low), (_LEAST_SPAN * high - (high - low)) / 2) or 1
    span = (max(low - pad, -pad / 4), high + pad)
    for line in lines:
        _draw(chart, runs, line, scale, span, worded, is_alone=len(lines) == 1)
    named = runs[:: -math.ceil(len(runs) / ticks)]
    room = _CHARS_PER_TICK * ticks // len(named)
    chart.update_xaxes(
        range=[0.5 - len(runs) / 100, 1.01 * len(runs) + 0.5],
        tickvals=[run.run_number for run in named],
        ticktext=[f"{run.run_number}<br>{base.escape(_shortened(run.short_name, room))}" for run in named],
        showgrid=False,
        zeroline=False,
    )
    return chart.update_yaxes(range=span)


def _shortened(name: str, room: int) -> str:
    """Names of one series tend to differ at their ends."""
    return name if len(name) <= room else "…" + name[1 - room :]


def _draw(
    chart: go.Figure,
    runs: list[SeriesRun],
    line: _Line,
    scale: float,
    span: tuple[float, float],
    worded: Callable[[float], str],
    *,
    is_alone: bool,
) -> None:
    shifts = {shift.run_number: shift for shift in line.shifts}
    # A run may have joined the series since `runs` was read.
    line = replace(line, values={number: value for number, value in line.values.items() if number <= len(runs)})
    # Symbol, size and colour of each point, its hover text, and its label.
    points = []
    for number, value in line.values.items():
        run, shift = runs[number - 1], shifts.get(number)
        look = (
            "circle-open" if number in line.caveats else "circle",
            8 if is_alone and len(runs) < 80 else 6,
            line.colour,
        )
        news = label = ""
        if shift:
            is_rise = shift.level_after > shift.level_before
            colour = line.colour
            if is_alone:
                colour = palette.RED if is_rise else palette.GREEN
            look = ("triangle-up" if is_rise else "triangle-down", 14, colour)
            label = signed_percent(shift.change_pct)
            news = f"New level: {label} from {worded(shift.level_before)}"
            news += "" if shift.is_confirmed else ", not yet confirmed by a second run"
        where = f"Run {number}: {run.short_name}, {run.date:%Y-%m-%d %H:%M} UTC"
        hover = base.lines(f"{line.name}: {worded(value)}", where, news, line.caveats.get(number, ""))
        points.append((*look, hover, label))
    if not points:
        return
    symbols, sizes, colours, hovers, labels = zip(*points, strict=True)
    is_labelled = is_alone and len(shifts) <= _MAX_LABELLED_SHIFTS
    chart.add_scatter(
        x=list(line.joined),
        y=[value / scale for value in line.joined.values()],
        name=base.escape(line.name),
        legendgroup=line.name,
        mode="lines",
        line={"color": line.colour, "width": 2},
        hoverinfo="skip",
    )
    chart.add_scatter(
        x=list(line.values),
        y=[min(max(value / scale, span[0]), span[1]) for value in line.values.values()],
        legendgroup=line.name,
        showlegend=False,
        mode="markers+text" if is_labelled else "markers",
        marker={
            "symbol": symbols,
            "size": sizes,
            "color": colours,
            "opacity": 1,
            "line": {"width": 1.5, "color": colours},
        },
        text=labels,
        textposition=["bottom center" if symbol == "triangle-down" else "top center" for symbol in symbols],
        cliponaxis=False,
        hovertext=hovers,
        hovertemplate=base.HOVER,
        customdata=base.ids(line.values),
    )
