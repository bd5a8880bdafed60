"""Labels, tooltips and number formats of table columns. A column's name gives its unit; the catalog describes it."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st
from pandas.io.formats.style import Styler

from ttviz_core.basics import units
from ttviz_core.basics.answer import Table
from ttviz_core.perf.answers.stacked import CATEGORY_COLUMNS, CATEGORY_NAMES
from ttviz_core.ui.row_order import Order
from ttviz_core.ui.text import literal
from ttviz_core.views import meaning

_WORDS = {"l1": "L1", "dram": "DRAM", "flops": "FLOPs", "id": "ID", "pcc": "PCC", "noc": "NoC", "std": "std."}
_WORDS |= {"pcie": "PCIe", "pci": "PCI", "ccl": "CCL"}
_WORDS |= {name: name.upper() for name in ("brisc", "ncrisc", "trisc0", "trisc1", "trisc2", "erisc")}
_LABELS = {
    "operation_id": "Op",
    "tensor_id": "Tensor ID",
    "allocation_id": "Buffer",
    "producer_id": "Made by op",
    "last_use_id": "Last read",
    "first_operation_id": "From op",
    "last_operation_id": "Held until",
    "last_read_operation_id": "Last read",
    "last_read_source": "Last read at",
    "written_as": "In the source",
    "written_at": "Assigned at",
    "device_id": "Device",
    "label": "Op code",
    "what": "Where",
    "delta_us": "Change by",
    "before_id": "ID before",
    "after_id": "ID after",
    "differences": "What differs",
    "peak_bytes": "L1 peak",
    "bytes_pct": "Share",
    "bytes_per_bank": "Per bank",
    "resident_bytes": "Tensors",
    "temporary_bytes": "Temporaries",
    "circular_buffer_bytes": "Circular buffers",
    "dtype": "Type",
    "gain_pct": "As a share",
    "against_run_number": "Against run",
    "tflops": "TFLOP/s",
    "dram_gb_s": "DRAM GB/s",
    "dram_is_estimate": "DRAM estimated",
    "dram_origin": "DRAM figure from",
    "rate_fault": "Rate unknown",
    **{column: CATEGORY_NAMES[category] for category, column in CATEGORY_COLUMNS.items()},
}
_PINNED = ("id", "operation_id", "tensor_id", "allocation_id")
_PIXELS_PER_CHAR = 6.6
_MAX_PIXELS = 400
# A few very long texts do not widen their column.
_FITTED_SHARE = 0.9
_MEASURED_ROWS = 10
# Short texts are often in capitals, which the browser measures better than a count of letters does.
_SHORT_TEXT = 12


def describe(column: str, *views: str) -> str | None:
    """A tooltip: what the column means in the first of these views that has it."""
    text = meaning(column, *views)
    return text and literal(text)


def label(column: str) -> str:
    if not column.isidentifier():
        return column
    words = [_WORDS.get(word, word) for word in column.split("_") if word not in ("is", "us", "bytes", "pct")]
    text = " ".join(words) or column
    return _LABELS.get(column) or text[0].upper() + text[1:]


def prepare(table: Table, order: Order | None = None) -> tuple[Styler, dict[str, Any]]:
    """The frame and its column configuration. Each size and time is shown in its own unit, and stays a number."""
    frame = table.frame
    formats: dict[str, Callable[[Any], str]] = {}
    config = {}
    # A user's own query has no meanings, and shows the values that it can filter by.
    if "category" in frame and "category" in table.meanings:
        formats["category"] = lambda category: CATEGORY_NAMES.get(category, category)
    for column in frame.columns:
        tooltip = literal(table.meanings[column]) if column in table.meanings else describe(column, *table.views)
        heading = label(column)
        if order and order.column == column:
            heading = f"{'↓' if order.is_descending else '↑'} {heading}"
        options: dict[str, Any] = {"label": heading, "help": tooltip}
        if unit := _unit(column, frame[column]):
            formats[column] = unit
            config[column] = st.column_config.NumberColumn(width=_number_width(heading, frame[column], unit), **options)
        elif column == "share_pct":
            config[column] = st.column_config.ProgressColumn(
                format="%.1f %%", min_value=0, max_value=100, width=110, **options
            )
        elif number_format := _format(column, frame[column]):
            config[column] = st.column_config.NumberColumn(format=number_format, **options)
        else:
            pinned = column == frame.columns[0] and column in _PINNED
            config[column] = st.column_config.Column(
                pinned=pinned or None, width=_width(column, frame[column]), **options
            )
    return frame.style.format(formats, na_rep=""), config


def _unit(column: str, values: pd.Series) -> Callable[[float], str] | None:
    words = column.split("_")
    if not pd.api.types.is_numeric_dtype(values.convert_dtypes()) or words[-1] in ("pct", "cycle"):
        return None
    if "bytes" in words:
        return units.size
    return units.duration if words[-1] == "us" else None


def _width(column: str, values: pd.Series) -> int | None:
    """The browser sizes a column by its first rows only, which cuts longer names further down."""
    lengths = sorted(len(value) for value in values.tolist() if isinstance(value, str))
    longest = lengths[math.ceil(_FITTED_SHARE * (len(lengths) - 1))] if lengths else 0
    measured = max((len(value) for value in values.iloc[:_MEASURED_ROWS] if isinstance(value, str)), default=0)
    if longest <= max(len(label(column)), min(measured, _SHORT_TEXT)):
        return None
    return min(_MAX_PIXELS, round(20 + _PIXELS_PER_CHAR * longest))


def _number_width(heading: str, values: pd.Series, unit: Callable[[float], str]) -> int:
    """Likewise, and a number that is cut loses its leading digits, so it reads as another."""
    longest = max(map(len, [heading, *map(unit, values.dropna().unique().tolist())]))
    return round(24 + _PIXELS_PER_CHAR * longest)


def _format(column: str, values: pd.Series) -> str | None:
    by_suffix = {"pct": "%,.1f %%", "address": "0x%x", "pcc": "%.5f"}
    return by_suffix.get(column.rpartition("_")[2]) or ("%,.1f" if pd.api.types.is_float_dtype(values) else None)
