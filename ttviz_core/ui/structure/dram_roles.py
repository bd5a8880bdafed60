"""DRAM split into weights, cache and activations."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.charts import palette
from ttviz_core.memory.answers.dram import ROLE_LABELS, ROLE_MEANINGS
from ttviz_core.ui.text import literal


def show(run: Run, rank: int | None = None) -> None:
    """Draws nothing for a run that shows no use of DRAM."""
    dram = run.dram_roles(rank) if run.has("db") else None
    if dram is None:
        return
    st.subheader("What DRAM holds", anchor=False, help="Each buffer's role is inferred from how it is made and read.")
    free = f" {dram.amount(dram.free_bytes)} is free." if dram.free_bytes is not None else ""
    st.markdown(literal(dram.sentence() + free))
    bars, keys = "", ""
    for role, size in dram.bytes_per_bank.items():
        if size:
            share, colour = 100 * size / sum(dram.bytes_per_bank.values()), palette.ROLES[role]
            bars += f'<div style="width: {share:.3f}%; background: {colour}" title="{dram.amount(size)}"></div>'
            keys += (
                f'<span title="{ROLE_MEANINGS[role]}"><span style="color: {colour}">■</span> '
                f"{ROLE_LABELS[role]} {units.percent(share)}</span>"
            )
    st.html(f'<div class="time-bar">{bars}</div><div class="time-keys">{keys}</div>')
    if dram.kv_cache:
        st.markdown(literal(dram.kv_cache.sentence()))
        st.caption(literal(dram.kv_cache.basis))
