"""Parses the Python files that a report stores."""

import ast
import warnings


def parse(text: str) -> ast.Module | None:
    """None for text that this Python cannot parse. Its warnings about the user's code are not ours to print."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
