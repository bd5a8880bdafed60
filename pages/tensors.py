import streamlit as st

from ttviz_core.basics import units
from ttviz_core.memory.answers.tensors import TensorFilter
from ttviz_core.ui import columns, controls, navigation, tables, widgets
from ttviz_core.ui.memory import details, scope_picker

run, part = scope_picker.memory_scope("Tensors")
facts = run.tensor_counts(part)
if not facts.tensors:
    st.info("The report lists no tensors for these operations.")
    st.stop()

widgets.headline(facts.sentence())
widgets.figures(
    ("Held late", f"{facts.late:,}", columns.describe("is_late", "allocations")),
    ("With many consumers", f"{facts.with_many_consumers:,}", columns.describe("has_many_consumers", "tensors")),
    (
        "Tile padding",
        f"{units.size(facts.padding_bytes)}, {units.percent(facts.padding_pct)}",
        columns.describe("padding_bytes", "tensors"),
    ),
)

with st.container(horizontal=True, vertical_alignment="bottom"):
    text = controls.search("Variable, ID, shape or file", key="tensor_text")
    module = scope_picker.module(run, part)
    only = controls.pills("Only", ["late", "many consumers", "padded"], key="tensor_only")
    with controls.folded():
        chosen = {
            name: controls.several(
                columns.label(name), values, key=f"tensor_{name}", help=columns.describe(name, "tensors"), width=340
            )
            for name, values in facts.choices.items()
        }
        min_kib = controls.number("At least (KiB)", 0, 1 << 40, key="min_kib", step=64) or 0
wanted = TensorFilter(
    text=text,
    module=module,
    chosen=chosen,
    min_bytes=min_kib * 1024,
    only_late="late" in only,
    only_many_consumers="many consumers" in only,
    only_padded="padded" in only,
)
tables.table(
    run.tensor_list(part, wanted), "tensors", opens="tensor_id", max_rows=16, empty="No tensor passes these filters."
)

if (tensor_id := navigation.shown("tensor_id")) is not None:
    details.tensor(run, tensor_id, part.rank)
