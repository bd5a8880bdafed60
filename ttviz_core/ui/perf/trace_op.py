"""One op of the trace."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.charts import performance as charts
from ttviz_core.perf.answers.ops import OpPart, TraceOp
from ttviz_core.ui import columns, controls, navigation, plots, tables, view, widgets
from ttviz_core.ui.perf import configs_view, device_log_view
from ttviz_core.ui.perf.trace_controls import ChosenTrace
from ttviz_core.ui.text import literal

_TABS: dict[str, OpPart] = {"Attributes": "attributes", "Kernels": "kernels", "Other columns": "other_columns"}


def show(trace: ChosenTrace, row_id: int) -> None:
    op = trace.run.trace_op(row_id, merged=trace.window.merge_devices)
    if op is None:
        trace.notes.warning(f"This trace has no op with ID {row_id}.")
    else:
        widgets.panel(f"{row_id} {op.label}", lambda: _body(trace, op), on_close=lambda: view.update(row=None))


def _body(trace: ChosenTrace, op: TraceOp) -> None:
    run = trace.run
    _figures(op)
    if op.module:
        navigation.link("model", f"In the module {literal(op.module)}", module=op.module)
    if trace.setup.devices > 1 and (whose := op.whose_figures()):
        st.caption(whose)
    _advice(run, op, merged=trace.window.merge_devices)
    if notes := op.rate_notes():
        st.caption(" ".join(notes))
    if op.is_padded:
        st.caption(f"Without padding, the useful work is {units.percent(op.useful_flops_pct)} of peak.")
    st.caption(f"tt-metal's ideal time: {units.duration(op.ideal_time_us) if op.ideal_time_us else 'not modelled'}.")
    if op.operation_id is not None and (call := run.operation(op.operation_id, op.rank)):
        peak = f", with an L1 peak of {units.size(call.l1.peak_bytes)}" if call.l1.peak_bytes else ""
        navigation.link_to(
            "operation_id",
            op.operation_id,
            literal(f"Launched by operation {op.operation_id}, {call.name}{peak}"),
        )
        if call.source_file:
            st.code(
                f"# {call.source_file}:{call.source_line}\n{call.source_code or ''}",
                language="python",
                wrap_lines=True,
            )
    if run.has("timeline") and not run.source("npe") and (timelines := run.timeline_names(row_id=op.id)):
        navigation.link("npe", "See its traffic on the chip's network", timeline=timelines[0])
    tables.table(run.trace_op_part(op.id, "tensors"), "op_tensors", empty="The trace lists no tensors for this op.")
    if critical_path := op.critical_path():
        st.markdown(literal(critical_path))
        plots.chart(charts.processors(op.processor_us), "Kernel time per processor")
    names = [*_TABS, "Cores"] if run.has("device_log") else list(_TABS)
    name, tab = controls.tabs(names, key="op_tab")
    with tab:
        _tab(run, op, name)


def _advice(run: Run, op: TraceOp, *, merged: bool) -> None:
    advice = run.op_advice(op.id, merged=merged)
    tips = advice.tips if advice else []
    for finding in run.op_findings(op.id):
        step = "" if tips and finding.quotes_op_advice else f" {finding.next_step}"
        saving = f" Over all its ops, this finding could save {finding.saving}." if finding.saving else ""
        st.info(f"**{literal(finding.title)}.** {literal(step + saving)}", icon=":material/flag:")
    sentences = [op.limit(), *(advice.notes if advice else [])]
    if advice and tips:
        sentences.append(f"To try in {advice.call}:")
    if opening := " ".join(filter(None, sentences)):
        st.info(literal(opening) + "".join(f"\n- {literal(tip.text)}" for tip in tips), icon=":material/lightbulb:")
    if advice and advice.configs:
        if advice.configs.proposals:
            st.markdown("**Configs to try**")
        configs_view.proposals(advice.configs)


def _tab(run: Run, op: TraceOp, name: str) -> None:
    if part := _TABS.get(name):
        tables.pairs(run.trace_op_part(op.id, part), f"op_{part}", empty="The trace has none for this op.")
    elif launch := run.logged_launch(op.id):
        device_log_view.show_launch(run, launch, key="op_core")
    else:
        st.caption("The device log holds no markers for this op.")


def _figures(op: TraceOp) -> None:
    cores = f"{op.cores} of {op.available_cores}" if op.available_cores else str(op.cores)
    shown = {
        "device_time_us": (
            "Device time (mean)" if op.time_is_mean else "Device time",
            units.duration(op.device_time_us),
        ),
        "host_time_us": ("Host time", units.duration(op.host_time_us)),
        "gap_us": ("Gap before", units.duration(op.gap_us)),
        "cores": ("Cores", cores),
        "flops_pct": ("FLOPs (est.)" if op.flops_is_estimate else "FLOPs", units.percent(op.flops_pct)),
        "dram_pct": ("DRAM (est.)" if op.dram_is_estimate else "DRAM", units.percent(op.dram_pct)),
        "fpu_util_pct": ("FPU (counted)", units.percent(op.fpu_util_pct)),
    }
    known = [column for column in shown if getattr(op, column) is not None]
    widgets.figures(*((*shown[column], columns.describe(column, "perf_ops")) for column in known))
