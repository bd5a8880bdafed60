"""The scripts and styles that are sent to the browser."""

import functools
import json
from pathlib import Path

import streamlit

_STREAMLIT_SCRIPTS = Path(streamlit.__file__).parent / "static" / "static" / "js"


def read(*names: str) -> str:
    """These files of `ui/`, joined. A component takes one script, so its parts cannot import each other."""
    return "".join((Path(__file__).parent / name).read_text(encoding="utf-8") for name in names)


@functools.cache
def loading_early(*elements: str) -> str:
    """A script that loads Streamlit's code for these kinds of element, while the server still works on the page.

    The browser would otherwise start on it only when the first such element arrives, and Plotly's takes a second.
    """
    files = [path.name for element in elements for path in _STREAMLIT_SCRIPTS.glob(f"{element}.*.js")]
    main_script = """document.querySelector('script[type="module"]').src"""
    return f"for (const file of {json.dumps(files)}) import(new URL(file, {main_script}));"
