"""DRAM split into weights, cache and activations."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.charts import share_bar
from ttviz_core.ui.text import literal


def show(run: Run, rank: int | None = None) -> None:
    """Draws nothing for a run that shows no use of DRAM."""
    dram = run.dram_roles(rank) if run.has("db") else None
    if dram is None:
        return
    st.subheader("What DRAM holds", anchor=False, help="Each buffer's role is inferred from how it is made and read.")
    free = f" {dram.amount(dram.free_bytes)} {dram.unit} is free." if dram.free_bytes is not None else ""
    st.markdown(literal(dram.sentence() + free))
    st.html(share_bar.of_dram(dram))
    if dram.kv_cache:
        st.markdown(literal(dram.kv_cache.sentence()))
        st.caption(literal(dram.kv_cache.basis))
