"""One tensor, or one buffer, through its life."""

import streamlit as st

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.charts import base
from ttviz_core.charts import tensor as tensor_chart
from ttviz_core.engine.database import Query
from ttviz_core.memory import buffers, operations, tensors
from ttviz_core.memory.scope import HostOperations
from ttviz_core.ui import columns, navigation, widgets
from ttviz_core.ui.text import literal

_MAX_LINKS = 40


def _uses(query: Query) -> None:
    rows = query.rows()
    for row in rows[:_MAX_LINKS]:
        place = f" at {row['source']}" if row["source"] else ""
        navigation.link_to(
            "operation_id",
            row["operation_id"],
            literal(f"{row['operation_id']} {row['name']} {row['action']} it{place}"),
        )
    if len(rows) > _MAX_LINKS:
        st.caption(f"And {len(rows) - _MAX_LINKS:,} more.")
        widgets.download("All uses", lambda: widgets.to_csv(query.df()), "uses.csv")
    elif not rows:
        st.caption("No operation lists it as an input or output.")


def _placement(scope: HostOperations, row: Row) -> None:
    loads = (
        operations.core_loads(scope, row["first_operation_id"], address=row["address"]).df()
        if row["memory"] == "L1"
        else None
    )
    if loads is not None and len(loads):
        limits = buffers.limits(scope)
        st.subheader("On the cores", anchor=False)
        widgets.chart(
            base.core_grid(loads, "bytes", unit="KiB", scale=base.KIB, grid=(limits["grid_x"], limits["grid_y"])),
            "Placement",
        )


def tensor(scope: HostOperations, tensor_id: int) -> None:
    row = tensors.one(scope, tensor_id)
    if row is None:
        st.warning(f"This report has no tensor {tensor_id}.")
        return

    def body() -> None:
        shape = " × ".join(map(str, row["shape"])) if row["shape"] else row["shape_text"]
        words = (shape, row["dtype"], row["layout"], row["memory"], row["memory_layout"])
        widgets.headline(", ".join(filter(None, words)))
        widgets.figures(
            ("Size", units.size(row["size_bytes"]), columns.describe("size_bytes")),
            ("Padding", units.size(row["padding_bytes"]), columns.describe("padding_bytes")),
            *(
                [("Shard cores", str(row["shard_cores"]), columns.describe("shard_cores"))]
                if row["shard_cores"]
                else []
            ),
        )
        if row["padded_shape"] and all(row["padded_shape"]):
            widgets.chart(tensor_chart.layout(row), "Tiles and shards")
        st.subheader("Its life", anchor=False)
        _uses(tensors.users(scope, tensor_id))
        if row["allocation_id"]:
            held = (
                f"Its memory is held from operation {row['first_operation_id']} to "
                f"{row['last_operation_id']}{', late' * row['is_late']}"
            )
            navigation.link_to("allocation_id", row["allocation_id"], held)
            _placement(scope, row)
        if row["memory_config"]:
            st.code(row["memory_config"], language=None, wrap_lines=True)

    widgets.drawer(f"Tensor {tensor_id}", "tensor_id", body)


def buffer(scope: HostOperations, allocation_id: int) -> None:
    row = buffers.one(scope, allocation_id)
    if row is None:
        st.warning(f"This report has no buffer {allocation_id}.")
        return

    def body() -> None:
        widgets.headline(
            f"{units.size(row['bytes_per_bank'])} of {row['memory']} per bank at {row['address']:#x}, "
            f"held from operation {row['first_operation_id']} to {row['last_operation_id']}."
        )
        if row["is_late"]:
            place = f" ({row['last_read_source']})" if row["last_read_source"] else ""
            widgets.warnings(
                [
                    f"It is last read by operation {row['last_read_operation_id']}{place}. "
                    "Unless it is state that a later pass needs, call ttnn.deallocate on it there."
                ]
            )
        if row["tensor_id"] is not None:
            navigation.link_to(
                "tensor_id",
                row["tensor_id"],
                literal(f"Tensor {row['tensor_id']}: {row['shape']}, {row['dtype']}, {row['memory_layout']}"),
            )
        st.subheader("Its life", anchor=False)
        _uses(buffers.life(scope, allocation_id))
        _placement(scope, row)

    widgets.drawer(f"Buffer {allocation_id}", "allocation_id", body)
