"""Report text stays text."""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def literal(text: object) -> str:
    """For anything that Streamlit reads as Markdown: otherwise `__init__` turns bold and `![](url)` is fetched."""
    return _PUNCTUATION.sub(lambda match: "\\" + match[0], " ".join(str(text).split()))
