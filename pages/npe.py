import streamlit as st

st.title("NPE", anchor=False)
