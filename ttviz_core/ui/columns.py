"""Labels, tooltips and number formats of table columns. A column's name gives its unit; the catalog describes it."""

from typing import Any

import pandas as pd
import streamlit as st

from ttviz_core.basics.answer import Table
from ttviz_core.ui.text import literal
from ttviz_core.views import meaning

_WORDS = {"l1": "L1", "dram": "DRAM", "flops": "FLOPs", "id": "ID", "pcc": "PCC", "noc": "NoC", "std": "std."}
_WORDS |= {"pcie": "PCIe", "pci": "PCI", "ccl": "CCL", "tm": "TM", "dm": "DM"}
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
    "tflops": "TFLOP/s",
    "dram_gb_s": "DRAM GB/s",
    "dram_is_estimate": "DRAM estimated",
    "dram_origin": "DRAM figure from",
    "rate_fault": "Rate unknown",
}
_PINNED = ("id", "operation_id", "tensor_id", "allocation_id")
_PIXELS_PER_CHAR = 6.6
_MAX_PIXELS = 400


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


def prepare(table: Table) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The frame in human units, which still sort as numbers, and its column configuration."""
    frame = table.frame
    shown, config = frame.copy(), {}
    for column in frame.columns:
        tooltip = literal(table.meanings[column]) if column in table.meanings else describe(column, *table.views)
        options: dict[str, Any] = {"label": label(column), "help": tooltip}
        if "bytes" in column.split("_") and not column.endswith("_pct"):
            shown[column] = frame[column].astype("Float64") / 1024
            config[column] = st.column_config.NumberColumn(
                format="%,.2f KiB" if 0 < shown[column].fillna(0).max() < 1 else "%,.1f KiB",
                width=_number_width(column, shown[column], "KiB"),
                **options,
            )
        elif column == "share_pct":
            config[column] = st.column_config.ProgressColumn(
                format="%.1f %%", min_value=0, max_value=100, width=110, **options
            )
        elif number_format := _format(column, frame[column]):
            width = _number_width(column, frame[column], "µs") if column.endswith("_us") else None
            config[column] = st.column_config.NumberColumn(format=number_format, width=width, **options)
        else:
            pinned = column == frame.columns[0] and column in _PINNED
            config[column] = st.column_config.Column(
                pinned=pinned or None, width=_width(column, frame[column]), **options
            )
    return shown, config


def _width(column: str, values: pd.Series) -> int | None:
    """The browser sizes a column by its first rows only, which cuts longer names further down."""
    longest = (
        values.str.len().quantile(0.9, interpolation="higher") if pd.api.types.is_string_dtype(values.dropna()) else 0
    )
    return min(_MAX_PIXELS, round(20 + _PIXELS_PER_CHAR * longest)) if longest > max(12, len(label(column))) else None


def _number_width(column: str, values: pd.Series, unit: str) -> int | None:
    """Likewise, and a number that is cut loses its leading digits, so it reads as another."""
    longest = max((len(f"{end:,.1f} {unit}") for end in (values.min(), values.max()) if pd.notna(end)), default=0)
    return round(20 + _PIXELS_PER_CHAR * longest) if longest > len(label(column)) else None


def _format(column: str, values: pd.Series) -> str | None:
    by_suffix = {"us": "%,.1f µs", "pct": "%,.1f %%", "address": "0x%x", "pcc": "%.5f"}
    return by_suffix.get(column.rpartition("_")[2]) or ("%,.1f" if pd.api.types.is_float_dtype(values) else None)
