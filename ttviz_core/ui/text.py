"""Report text stays text."""

import re

# Addresses and :emoji: codes are recognised even when escaped, but not inside a code span.
_ACTIVE = re.compile(
    r"(?P<code>(?:https?://|www\.)[^\s`]+|(?<![\w:]):[a-z_+][\w+/-]*:(?!:))|[!-/:-@\[-`{-~]", re.IGNORECASE
)


def literal(text: object) -> str:
    """For anything that Streamlit reads as Markdown: otherwise `__init__` turns bold and `![](url)` is fetched."""
    return _ACTIVE.sub(lambda match: f"`{match[0]}`" if match["code"] else f"\\{match[0]}", " ".join(str(text).split()))
