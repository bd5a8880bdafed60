import streamlit as st

st.title("Remote", anchor=False)
