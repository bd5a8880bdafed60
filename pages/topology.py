import streamlit as st

st.title("Topology", anchor=False)
