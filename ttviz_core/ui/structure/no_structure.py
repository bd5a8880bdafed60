"""How to record a run so that its modules show."""

import streamlit as st

from ttviz_core.ui import recording

_SIGNPOSTS = """from tracy import signpost

for number, layer in enumerate(self.layers):
    signpost(f"layers.{number} start")
    x = layer(x)
    signpost(f"layers.{number} end")"""


def advice() -> None:
    st.markdown("**For a model in Python**, record a memory report with stack traces. A linked trace takes its names.")
    st.code(recording.MEMORY_COMMANDS, language="bash")
    st.markdown("**For a trace alone**, put signposts around the parts of the model.")
    st.code(_SIGNPOSTS, language="python")
    st.markdown("**With tt-xla**, set `XLA_HLO_DEBUG=1`, and copy `.logs/tracy_ops_data.csv` beside the ops CSV.")
