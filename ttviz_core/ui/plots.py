"""Shows a figure of `charts`, whose marks are one click from their detail."""

import functools
from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from ttviz_core.ui import downloads, navigation, remembered, view


class _Finished(go.Figure):
    """A figure that is already checked and copied. Plotly would do both again, mark by mark."""

    def __init__(self, content: dict[str, Any]) -> None:
        super().__init__()
        self._content = content

    def to_dict(self) -> dict[str, Any]:
        return self._content


def chart(
    figure: go.Figure | functools.partial[go.Figure], name: str, *, opens: str | Callable[[Any], None] | None = None
) -> None:
    """`opens` is the kind of id in the figure's `customdata`, or a callback that takes the value.

    Give a figure of many marks as a `partial` of what draws it. It is then drawn once for the same arguments.
    """
    key = f"chart_{name}_{st.session_state.get(f'clicks_{name}', 0)}"

    def clicked() -> None:
        for point in st.session_state[key]["selection"]["points"][:1]:
            st.session_state[f"clicks_{name}"] = st.session_state.get(f"clicks_{name}", 0) + 1
            # A box of a treemap reports its id, and no custom data.
            data = point.get("customdata") or [point.get("id")]
            value = next(iter(data.values())) if isinstance(data, dict) else data[0]
            if value is not None and opens is not None:
                open_value = functools.partial(navigation.show, opens) if isinstance(opens, str) else opens
                open_value(value)

    if isinstance(figure, functools.partial):
        content = remembered.store().get(figure, lambda: figure().to_dict())
    else:
        content = figure.to_dict()
    # By these, chart_zoom.js knows a chart that is drawn again.
    content["layout"]["meta"] = {"name": name, "run": f"{downloads.run_name()} {view.get('rank')}"}
    config = {
        "displaylogo": False,
        "scrollZoom": False,
        "toImageButtonOptions": {"filename": downloads.file_name(name, "")},
    }
    st.plotly_chart(
        _Finished(content),
        key=key,
        config=config,
        alt=name,
        on_select=clicked if opens else "ignore",
        selection_mode="points",
    )
