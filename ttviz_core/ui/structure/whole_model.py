"""The whole model from a few layers: their counts, and what follows from them."""

import re

import streamlit as st

from ttviz_core import ModelSize, Run
from ttviz_core.library import labels
from ttviz_core.structure.answers.whole_model import MOST_CONTEXT, MOST_LAYERS
from ttviz_core.ui import controls, selection, tables, widgets
from ttviz_core.ui.text import literal

_MOST_KINDS = 8
_MOST_FINDINGS = 3
_KINDS = {
    "name": "A kind of layer, or all the ops that run once.",
    "recorded": "How many the trace holds.",
    "count": "How many the whole model has.",
    "each_us": "The mean device time of one.",
    "spread_us": "Half the range of that time, where there are repeats.",
    "total_us": "The device time of all of them.",
    "share_pct": "Their share of the whole model's device time.",
}


def show(run: Run) -> None:
    """A switch, and under it the estimate. Draws nothing for a run without a trace."""
    about = "Multiplies the layers of this trace up to the real model: its speed, and the floor set by DRAM."
    if not run.has("ops") or not controls.toggle("Estimate the whole model", key="whole", help=about):
        return
    with st.container(border=True):
        summary = run.summary(size=_size(run))
        if (model := summary.model) is None:
            return
        widgets.headline(model.sentence())
        widgets.figures(*((figure.label, str(figure), literal(figure.meaning)) for figure in model.figures()))
        st.markdown(literal(" ".join(model.notes())))
        widgets.warnings(model.doubts)
        tables.table(model.kinds, "layer_kinds", meanings=_KINDS)
        for finding in [own for own in summary.findings if own.saving_us][:_MOST_FINDINGS]:
            st.markdown(f"**{literal(f'Save {finding.saving}: {finding.title}.')}** {literal(finding.next_step)}")


def _size(run: Run) -> ModelSize:
    stored = selection.chosen().stored
    noted = labels.numbers(stored.labels).get("wall_ms") if stored else None
    layers = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for kind, recorded in list(run.layer_kinds().items())[:_MOST_KINDS]:
            count = controls.number(
                literal(f"How many {kind}"),
                0,
                MOST_LAYERS,
                key="count_" + re.sub(r"\W", "_", kind),
                placeholder=f"{recorded:,} recorded",
                width=170,
            )
            if count is not None:
                layers[kind] = count
        wall = controls.text(
            "Wall time (ms)",
            key="wall_ms",
            placeholder=str(noted or "Optional"),
            help="The whole model's time for one pass, by the clock.",
            width=140,
        )
        about = "The tokens in each user's cache. Attention reads them all for each new token."
        context = controls.number(
            "Context", 1, MOST_CONTEXT, key="context", placeholder="Optional", help=about, width=170
        )
    return ModelSize(layers=layers, wall_ms=labels.parse_number("wall_ms", wall) if wall else noted, context=context)
