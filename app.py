import streamlit as st

from ttviz_core.ui import server
from ttviz_core.ui.shell import main

server.forbid_public_ip_lookup()
app = st.App(main, middleware=server.MIDDLEWARE, lifespan=server.lifespan)
