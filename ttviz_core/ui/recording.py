"""How to record each kind of report, ready to copy."""

import streamlit as st

from ttviz_core.basics.kinds import KIND_LABELS, Kind

MEMORY_COMMANDS = """ttviz record -- python my_model.py
ttviz record -- pytest test_my_model.py"""
MOCK_COMMANDS = "ttviz record --mock n150 -- python my_model.py"
BY_HAND_CODE = """import os

os.environ["TTNN_CONFIG_OVERRIDES"] = '{"enable_fast_runtime_mode": false, "enable_logging": true}'
import ttnn

device = ttnn.open_device(device_id=0)
ttnn.graph.enable_python_stack_traces()
ttnn.graph.enable_detailed_buffer_tracing()
ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NORMAL)
try:
    run_my_model(device)
finally:
    ttnn.graph.end_graph_capture_to_file("graph_capture.json")
    ttnn.graph.import_report("graph_capture.json", "my_report")
    ttnn.close_device(device)"""
BOTH_COMMANDS = "ttviz record --perf -- pytest test_my_model.py"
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
        st.markdown("Put `ttviz record --` before the command that runs your model. The model needs no change.")
        st.code(MEMORY_COMMANDS, language="bash")
        st.markdown(
            "The command runs twice, and each test becomes a run in the library of that machine. "
            "To get a folder that you can upload, add `--out my_report`. With no card, use a mock one:"
        )
        st.code(MOCK_COMMANDS, language="bash")
        with st.expander("Where ttviz cannot run, as in a notebook"):
            st.markdown("This writes the folder `my_report`. Its L1 peak is only a lower bound.")
            st.code(BY_HAND_CODE, language="python")
    elif kind == "npe":
        st.markdown("With tt-npe installed, add one flag to the profiler:")
        st.code(NPE_COMMANDS, language="bash")
        st.markdown("The timelines are in `npe_viz/`, beside the ops CSV. Open that report, or a single timeline.")
    elif kind == "cluster":
        st.markdown("A memory report holds one. Otherwise, in the tt-metal checkout on the machine with the cards:")
        st.code(CLUSTER_COMMANDS, language="bash")
    else:
        st.markdown("With a card and a tt-metal build that includes the profiler, this records both time and memory:")
        st.code(BOTH_COMMANDS, language="bash")
        st.markdown("Or run the profiler by itself, with the memory report turned off:")
        st.code(PERF_COMMANDS, language="bash")
        st.markdown(
            "Its report is a folder under `generated/profiler/reports/`. "
            "Mark a warmed-up pass to leave compilation out:"
        )
        st.code(SIGNPOST_CODE, language="python")
