"""Configs to try on a matmul, and the configs that a trace has tried."""

import streamlit as st

from ttviz_core.perf.answers.configs import MatmulConfigs
from ttviz_core.perf.answers.sweeps import Sweep
from ttviz_core.ui import controls, tables
from ttviz_core.ui.text import literal


def proposals(configs: MatmulConfigs) -> None:
    for proposal in configs.proposals:
        with st.container(gap="xsmall"):
            st.markdown(literal(proposal.reason))
            st.code(proposal.code, language="python", wrap_lines=True)
    st.caption(literal(" ".join(configs.notes)))


def sweeps(found: list[Sweep]) -> None:
    sweep = found[0]
    if len(found) > 1:
        labels = {str(number): f"{number}. {own.label}" for number, own in enumerate(found, 1)}
        sweep = found[int(controls.select("Sweep", list(labels), key="sweep", format_func=labels.get)) - 1]
    st.markdown(literal(f"{sweep.verdict()} {sweep.next_step()}"))
    tables.table(sweep.table(), "sweep_configs", opens="id")
    st.caption("A sweep covers the whole trace, whatever the window and the filters.")
