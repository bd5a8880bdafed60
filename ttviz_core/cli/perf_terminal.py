"""The performance report as a terminal shows it."""

from dataclasses import dataclass

from ttviz_core import Run, Window
from ttviz_core.basics import units
from ttviz_core.cli import output
from ttviz_core.cli.output import Cell
from ttviz_core.perf.answers.ops import PerfTable, ReportLine
from ttviz_core.perf.answers.stacked import CATEGORY_COLUMNS, SPLIT_GROUPINGS, StackedGroup
from ttviz_core.perf.answers.time import TimeSplit

GREY, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, WHITE, ORANGE = 8, 9, 10, 11, 12, 13, 14, 15, 208

_OP_COLOURS = (
    (("(torch)",), RED),
    (("Matmul",), MAGENTA),
    (("OptimizedConvNew", "Conv2d"), ORANGE),
    (("LayerNorm", "AllGather", "AllReduce"), CYAN),
    (
        (
            "ScaledDotProductAttentionDecode",
            "ScaledDotProductAttentionGQADecode",
            "NlpCreateHeadsDeviceOperation",
            "NLPConcatHeadsDecodeDeviceOperation",
            "UpdateCache",
        ),
        BLUE,
    ),
)
_BOUND_COLOURS = {"DRAM": GREEN, "FLOP": GREEN, "SLOW": YELLOW, "HOST": RED}
_FIDELITY_COLOURS = {"ok": GREEN, "high": RED, "low": CYAN}
_LEFT_ALIGNED = ("Bound", "OP Code", "Math Fidelity", "Raw OP Code")
_WITHOUT_ADVICE = {
    None: "Not judged: its time, shapes, fidelity or memory are unknown",
    "SLOW": "Slow, but its memory or program config is unknown",
}
_FEW_CORES = 10
# The advice repeats rows of the table above it, so long lists keep only their worst.
_MAX_LISTED = 20


@dataclass(frozen=True)
class Style:
    colour: bool
    min_percentage: float
    raw_op_codes: bool


def _figure(value: float | None, digits: int, unit: str, *, estimate: bool = False) -> str:
    if value is None:
        return ""
    text = f"{value:,.{digits}f} {unit}".rstrip()
    return f"~{text}" if estimate else text


def _cores_colour(op: ReportLine) -> int | None:
    cores, available = op.cores, op.available_cores
    if op.is_dram_sharded or (cores and cores == available):
        return GREEN
    return RED if cores and available and cores < min(_FEW_CORES, available / 2) else None


def cells(op: ReportLine) -> dict[str, Cell]:
    colour = _BOUND_COLOURS.get(op.bound or "")
    dram_colour, flops_colour = (colour, None) if op.is_nearer_dram_limit else (None, colour)
    dram_guess, flops_guess = op.dram_is_estimate, op.flops_is_estimate
    name_colour = next((code for names, code in _OP_COLOURS if any(name in op.op_code for name in names)), WHITE)
    time = op.device_time_us
    return {
        "ID": (str(op.id), None),
        "Total %": (_figure(op.total_pct, 1, "%"), None),
        "Bound": (op.bound or "", colour),
        "OP Code": (output.plain(op.label), name_colour),
        "Device": (_figure(op.device_id, 0, ""), None),
        "Device Time": (_figure(time, 0, "μs"), None),
        "Op-to-Op Gap": (_figure(op.gap_us, 0, "μs"), RED if op.has_high_gap else None),
        "Cores": (_figure(op.cores, 0, ""), _cores_colour(op)),
        "DRAM": (_figure(op.dram_gb_s, 0, "GB/s", estimate=dram_guess), dram_colour),
        "DRAM %": (_figure(op.dram_pct, 1, "%", estimate=dram_guess), dram_colour),
        "FLOPs": (_figure(op.tflops, 1, "TFLOPs", estimate=flops_guess), flops_colour),
        "FLOPs %": (_figure(op.flops_pct, 1, "%", estimate=flops_guess), flops_colour),
        "Math Fidelity": (output.plain(op.fidelity_text), _FIDELITY_COLOURS.get(op.fidelity_verdict or "")),
        "Sub Device ID": (op.sub_device_id or "", None),
        "Available Cores": (_figure(op.available_cores, 0, ""), None),
        "Device %": (_figure(op.device_pct, 1, "%"), None),
        "Useful FLOPs %": (_figure(op.useful_flops_pct, 1, "%") if op.is_padded else "", None),
        "Host Time": (_figure(op.host_time_us, 0, "μs"), None),
        "Raw OP Code": (output.plain(op.op_code), None),
    }


def _titles(ops: list[ReportLine], style: Style) -> list[str]:
    has_sub_devices = any(op.sub_device_id for op in ops)
    optional = {
        "Sub Device ID": has_sub_devices,
        "Available Cores": has_sub_devices or len({op.available_cores for op in ops}) > 1,
        "Useful FLOPs %": any(op.is_padded for op in ops),
        "Host Time": any(op.host_time_us is not None for op in ops),
        "Raw OP Code": style.raw_op_codes,
    }
    return [title for title in cells(ops[0]) if optional.get(title, True)]


def _styled(op: ReportLine, titles: list[str], style: Style) -> list[Cell]:
    row = cells(op)
    # In a cold run the gaps swamp Total %, so an op that matters for device time stays coloured.
    is_minor = op.total_pct is not None and max(op.total_pct, op.device_pct or 0) < style.min_percentage
    return [(row[title][0], GREY) if is_minor else row[title] for title in titles]


def _total_row(table: PerfTable) -> dict[str, str]:
    split = table.split
    counts = (split.device_ops, split.host_ops, len(table.lines) - split.ops)
    return {
        "Total %": "100.0 %" if split.device_us or split.gaps_us else "",
        "OP Code": "{:,} device ops, {:,} host ops, {:,} signposts".format(*counts),
        "Device Time": _figure(split.device_us, 0, "μs"),
        "Op-to-Op Gap": _figure(split.gaps_us, 0, "μs"),
        "DRAM": _figure(table.dram_gb_s, 0, "GB/s"),
        "DRAM %": _figure(table.dram_pct, 1, "%"),
        "Host Time": _figure(split.host_us, 0, "μs"),
    }


def print_report(run: Run, window: Window, style: Style, *, signposts: bool, advice: bool) -> None:
    table = run.perf_table(window, signposts=signposts)
    ops, split = table.lines, table.split
    if not ops:
        names = units.listing(run.trace_outline().signposts)
        hint = f" Try --ignore-signposts, or cut at one of: {names}." if names else ""
        output.say(f"The chosen range holds no ops.{hint}")
        return
    titles = _titles(ops, style)
    total = _total_row(table)
    rows = [_styled(op, titles, style) for op in ops]
    rows.append([(total.get(title, ""), None) for title in titles])
    left = [index for index, title in enumerate(titles) if title in _LEFT_ALIGNED]
    header, rule, *lines, total_line = output.table_lines(titles, rows, left=left, colour=style.colour)
    output.write("\n".join([header, rule, *lines, rule, total_line, ""]))
    output.say(split.verdict())
    if split.modelled_pct is not None:
        output.say(
            f"{units.percent(split.modelled_pct)} of device time has a FLOPs or DRAM model; ~ marks an estimate."
        )
    if recorded := sum(op.dram_origin == "tt-npe" for op in ops):
        output.say(f"For {units.count(recorded, 'op')}, DRAM % is the trace's own figure, from tt-npe.")
    if partial := sum(op.rate_fault == "partial read" and op.dram_pct is None for op in ops):
        output.say(f"Rates are unknown for {units.count(partial, 'attention op')}: only part of the cache is read.")
    output.say(run.chip_times(window).imbalance() or "")
    if advice:
        _print_advice(list(zip(ops, lines, strict=True)), split)


def _heading(title: str) -> None:
    output.write(f"\n{title}\n{'=' * len(title)}")


def _print_worst(rows: list[tuple[ReportLine, str]], column: str) -> None:
    worst = sorted(rows, key=lambda row: -(getattr(row[0], column) or 0))[:_MAX_LISTED]
    output.write("\n".join(line for _, line in sorted(worst, key=lambda row: row[0].position)))
    if len(rows) > len(worst):
        output.say(f"These are the {len(worst)} longest of {len(rows):,}; the table has them all.")


def _print_advice(rows: list[tuple[ReportLine, str]], split: TimeSplit) -> None:
    if split.host_ops:
        _heading("Advice: host ops")
        _print_worst([row for row in rows if row[0].category == "Host"], "host_time_us")
        output.say(f"These ran on the host, for {units.duration(split.host_us)} in all. Move them onto the device.")
    if waits := [row for row in rows if row[0].has_high_gap]:
        _heading("Advice: high op-to-op gaps")
        _print_worst(waits, "gap_us")
        if split.is_cold:
            output.say("In a cold run the gaps are mostly compilation. Profile a second pass before acting on them.")
        elif split.traceable_us:
            share = units.percent(split.traceable_pct)
            output.say(
                f"The chip waits for the host here. Trace replay could save up to {split.traceable_us:,.0f} μs, "
                f"{share} of device time plus gaps. Fewer runtime arguments also shorten dispatch."
            )
        else:
            output.say("Trace replay would not shorten these: they are compilation, host ops, or already replayed.")
    if matmuls := [row for row in rows if row[0].model == "matmul"]:
        _heading("Advice: matmuls")
        for op, line in matmuls:
            fallback = _WITHOUT_ADVICE.get(op.bound, "Nothing to improve")
            items = [*op.rate_notes(), *op.advice_items()] or [fallback]
            output.write("\n".join([line, *(f"- {output.plain(item)}" for item in items), ""]))


def print_summary(groups: list[StackedGroup], *, by: str) -> None:
    if not groups:
        return
    _heading("Stacked report")
    titles = {
        "Total %": "share_pct",
        "Op Code": "name",
        "Device": "device_id",
        "Device Time Sum": "device_time_us",
        "Op Count": "ops",
    }
    if by != "category":
        titles |= CATEGORY_COLUMNS if by in SPLIT_GROUPINGS else {"Op Category": "category"}
        titles |= {
            f"{name.capitalize()} FLOPs": f"{name}_flops_pct" for name in ("min", "max", "mean", "std", "weighted")
        }
    if groups[0].device_id is None:
        del titles["Device"]

    def cell(group: StackedGroup, column: str) -> Cell:
        unit = {"pct": "%", "us": "μs"}.get(column.rpartition("_")[2])
        value = getattr(group, column)
        return _figure(value, 2, unit) if unit else output.plain(value), None

    rows = [[cell(group, column) for column in titles.values()] for group in groups]
    left = [index for index, column in enumerate(titles.values()) if column in ("name", "category")]
    output.write("\n".join(output.table_lines(list(titles), rows, left=left, colour=False)))
    if by == "section":
        output.say("A section includes the sections inside it.")
