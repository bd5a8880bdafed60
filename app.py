import streamlit as st

from ttviz_core.ui.shell import main

app = st.App(main)
