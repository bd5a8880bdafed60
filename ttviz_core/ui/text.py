"""Report text stays text."""

import re

# Addresses and :emoji: codes are recognised even when escaped, but not inside a code span.
_CODE = r"(?:https?://|www\.)[^\s`]+|(?<![\w:]):[a-z_+][\w+/-]*:(?!:)"
# Our own sentences quote commands. Such a span stands apart, and holds nothing that Markdown could act on.
_COMMAND = r"(?<!\S)`(?:ttviz|python) [a-z\d -]+`(?=[\s.,;)]|$)"
_ACTIVE = re.compile(rf"(?P<command>{_COMMAND})|(?P<code>{_CODE})|[!-/:-@\[-`{{-~]", re.IGNORECASE)


def literal(text: object) -> str:
    """For anything that Streamlit reads as Markdown: otherwise `__init__` turns bold and `![](url)` is fetched."""
    return _ACTIVE.sub(_harmless, " ".join(str(text).split()))


def _harmless(match: re.Match[str]) -> str:
    if match["command"]:
        return match[0]
    return f"`{match[0]}`" if match["code"] else f"\\{match[0]}"
