"""The least that a page can be: one control, one chart and one table, of data that is at hand."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

st.set_page_config(layout="wide")
side = st.segmented_control("Side", ["Left", "Right"], default="Left", required=True)
frame = pd.DataFrame(np.random.default_rng(len(side)).random((500, 10)), columns=list("abcdefghij"))
st.plotly_chart(go.Figure(go.Bar(y=frame["a"])))
st.dataframe(frame)
