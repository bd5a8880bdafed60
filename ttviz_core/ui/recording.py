"""How to record each kind of report, ready to copy."""

import streamlit as st

from ttviz_core.basics.kinds import KIND_LABELS, Kind

MEMORY_COMMANDS = """export TTNN_CONFIG_OVERRIDES='{
  "enable_fast_runtime_mode": false,
  "enable_logging": true,
  "report_name": "my_model",
  "enable_graph_report": true,
  "enable_graph_python_stack_traces": true,
  "enable_detailed_buffer_report": true
}'
pytest path/to/test_my_model.py"""
PERF_COMMANDS = """unset TTNN_CONFIG_OVERRIDES
python -m tracy -r -p -v -m pytest path/to/test_my_model.py"""
NPE_COMMANDS = "python -m tracy --collect-noc-traces -r -p -v -m pytest path/to/test_my_model.py"
CLUSTER_COMMANDS = "build/tools/umd/topology"
SIGNPOST_CODE = """from tracy import signpost

model(inputs)  # the first pass compiles the kernels
signpost("start")
model(inputs)
signpost("stop")"""


def show_all() -> None:
    for kind, label in KIND_LABELS.items():
        st.subheader(label, anchor=False)
        show(kind)


def show(kind: Kind) -> None:
    if kind == "memory":
        st.markdown("In your tt-metal checkout, run the model with these settings:")
        st.code(MEMORY_COMMANDS, language="bash")
        st.markdown(
            "The report is a folder under `generated/ttnn/reports/`. "
            "If it holds `graph_capture.json` but no `db.sqlite`, "
            "run `python -m ttnn.graph_report graph_capture.json .` in it."
        )
    elif kind == "npe":
        st.markdown("With tt-npe installed, add one flag to the profiler:")
        st.code(NPE_COMMANDS, language="bash")
        st.markdown("The timelines are in `npe_viz/`, beside the ops CSV. Open that report, or a single timeline.")
    elif kind == "cluster":
        st.markdown("A memory report holds one. Otherwise, in the tt-metal checkout on the machine with the cards:")
        st.code(CLUSTER_COMMANDS, language="bash")
    else:
        st.markdown("With a tt-metal build that includes the profiler, and the memory report turned off:")
        st.code(PERF_COMMANDS, language="bash")
        st.markdown(
            "The report is a folder under `generated/profiler/reports/`. "
            "Mark a warmed-up pass to leave compilation out:"
        )
        st.code(SIGNPOST_CODE, language="python")
