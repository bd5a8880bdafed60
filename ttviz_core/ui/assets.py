"""The scripts and styles that are sent to the browser."""

from pathlib import Path


def read(*names: str) -> str:
    """These files of `ui/`, joined. A component takes one script, so its parts cannot import each other."""
    return "".join((Path(__file__).parent / name).read_text(encoding="utf-8") for name in names)
