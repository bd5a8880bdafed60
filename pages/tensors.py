import streamlit as st

from ttviz_core.basics import units
from ttviz_core.memory import tensors
from ttviz_core.ui import columns, navigation, widgets
from ttviz_core.ui.memory import details, scope_picker

st.title("Tensors", anchor=False)
scope = scope_picker.memory_scope()
facts = tensors.overview(scope)
if not facts["tensors"]:
    st.info("The report lists no tensors for these operations.")
    st.stop()

widgets.headline(
    f"Of {units.count(facts['tensors'], 'tensor')}, {facts['in_l1']:,} live in L1 and {facts['sharded']:,} are sharded."
)
widgets.figures(
    ("Held late", f"{facts['late']:,}", columns.describe("is_late")),
    ("With many consumers", f"{facts['busy']:,}", columns.describe("has_many_consumers")),
    (
        "Tile padding",
        f"{units.size(facts['padding_bytes'])}, {units.percent(facts['padding_pct'])}",
        columns.describe("padding_bytes"),
    ),
)

with st.container(horizontal=True, vertical_alignment="bottom"):
    text = widgets.search("ID, shape, call or file", key="tensor_text")
    only = st.pills(
        "Only", ["late", "many consumers", "padded"], selection_mode="multi", key="tensor_only", bind="query-params"
    )
    with st.popover("Filters", icon=":material/filter_list:"):
        chosen = {
            name: st.multiselect(
                columns.label(name),
                facts[name],
                key=f"tensor_{name}",
                bind="query-params",
                help=columns.describe(name),
                width=340,
            )
            for name in tensors.FILTER_COLUMNS
        }
        min_kib = st.number_input("At least (KiB)", 0, key="min_kib", step=64, bind="query-params")
rows = tensors.listing(
    scope,
    text=text,
    chosen=chosen,
    min_bytes=min_kib * 1024,
    late="late" in only,
    busy="many consumers" in only,
    padded="padded" in only,
)
widgets.table(rows, "tensors", opens="tensor_id", max_rows=16, empty="No tensor passes these filters.")

if (tensor_id := navigation.shown("tensor_id")) is not None:
    details.tensor(scope, tensor_id)
