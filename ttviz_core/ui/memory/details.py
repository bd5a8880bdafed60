"""One tensor, or one buffer, through its life."""

from collections.abc import Sequence

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.charts import tensor as tensor_chart
from ttviz_core.memory.answers.usage import CoreLoads, Use
from ttviz_core.ui import columns, downloads, navigation, plots, view, widgets
from ttviz_core.ui.memory import parts
from ttviz_core.ui.text import literal

_MAX_LINKS = 40
_PRELOADED = "It was loaded before the capture, so the room that it takes is inferred from its shape."


def _uses(rows: list[Use], view_ids: Sequence[int] = ()) -> None:
    for row in rows[:_MAX_LINKS]:
        place = (f" in {row.module}" if row.module else "") + (f" at {row.source}" if row.source else "")
        what = f"its view {row.tensor_id}" if row.tensor_id in view_ids else "it"
        navigation.link_to(
            "operation_id",
            row.operation_id,
            literal(f"{row.operation_id} {row.name} {row.action} {what}{place}"),
        )
    if len(rows) > _MAX_LINKS:
        st.caption(f"And {len(rows) - _MAX_LINKS:,} more.")
        downloads.button(
            "All uses", lambda: downloads.to_csv(parts.buffer_table(rows).frame), downloads.file_name("uses", ".csv")
        )
    elif not rows:
        st.caption("No operation lists it as an input or output.")


def _name(written_as: str | None, module: str | None, role: str | None) -> None:
    if written_as:
        st.code(written_as, language=None, wrap_lines=True)
    facts = [f"Module: {module}." if module else "", f"Role: {role}." if role else ""]
    if any(facts):
        st.caption(literal(" ".join(facts).strip()), help=columns.describe("role", "allocations"))


def _placement(cores: CoreLoads | None) -> None:
    if cores:
        st.subheader("On the cores", anchor=False)
        parts.core_chart(cores, "Placement")


def tensor(run: Run, tensor_id: int, rank: int) -> None:
    row = run.tensor(tensor_id, rank)
    if row is None:
        st.warning(f"This report has no tensor {tensor_id}.")
        return

    def body() -> None:
        widgets.headline(row.description())
        _name(row.written_as, row.module, row.role)
        figures = [
            ("Size", units.size(row.size_bytes), columns.describe("size_bytes", "tensors")),
            ("Padding", units.size(row.padding_bytes), columns.describe("padding_bytes", "tensors")),
        ]
        if row.shard_cores:
            figures.append(("Shard cores", str(row.shard_cores), columns.describe("shard_cores", "tensors")))
        widgets.figures(*figures)
        st.subheader("Its life", anchor=False)
        if row.view_of is not None:
            navigation.link_to("tensor_id", row.view_of, f"It is a view of tensor {row.view_of}, and shares its memory")
        if row.is_preloaded:
            st.caption(_PRELOADED)
        navigation.link("graph", "Show in the graph", around=f"tensor {tensor_id}")
        _uses(row.uses, row.view_ids)
        if row.allocation_id:
            late = ", late" if row.is_late else ""
            held = f"Its memory is held from operation {row.first_operation_id} to {row.last_operation_id}{late}"
            navigation.link_to("allocation_id", row.allocation_id, held)
        if row.padded_shape and all(row.padded_shape):
            st.subheader("Tiles and shards", anchor=False)
            plots.chart(tensor_chart.layout(row), "Tiles and shards")
        _placement(row.placement if row.allocation_id else None)
        if row.memory_config:
            st.code(row.memory_config, language=None, wrap_lines=True)

    widgets.drawer(f"Tensor {tensor_id}", "tensor_id", body)


def buffer(run: Run, allocation_id: int) -> None:
    life = run.buffer(allocation_id)
    if life is None:
        st.warning(f"This report has no buffer {allocation_id}.")
        return
    row = life.allocation

    def body() -> None:
        widgets.headline(
            f"{units.size(row.bytes_per_bank)} of {row.memory} per {units.bank(row.memory)} "
            f"at {row.address:#x}, held from operation {row.first_operation_id} to {row.last_operation_id}."
        )
        _name(row.written_as, row.module, row.role)
        if life.advice:
            widgets.warnings([f"It is held after its last read. {life.advice}"])
        if row.tensor_id is not None:
            navigation.link_to(
                "tensor_id",
                row.tensor_id,
                literal(f"Tensor {row.tensor_id}: {row.shape}, {row.dtype}, {row.memory_layout}"),
            )
        if row.memory in ("L1", "DRAM"):
            address = {"kind": row.memory, "what_if": True, "try_buffer": allocation_id} | view.part("try", "range")
            navigation.link("buffers", "Try freeing, moving or shrinking it, under What if", **address)
        st.subheader("Its life", anchor=False)
        if row.is_preloaded:
            st.caption(_PRELOADED)
        if life.uses:
            first = life.uses[0].operation_id
            navigation.link("graph", f"Show in the graph, at operation {first}", around=first)
        _uses(life.uses)
        _placement(life.placement)

    widgets.drawer(f"Buffer {allocation_id}", "allocation_id", body)
