"""Offers ttviz's answers to a coding agent, as an MCP server on standard input and output."""

import argparse
from importlib.util import find_spec

from ttviz_core import ReportError


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no flags."""


def run(arguments: argparse.Namespace) -> None:
    if find_spec("mcp") is None:
        raise ReportError("The package mcp is not installed. Install it beside ttviz: pip install 'mcp>=2,<3'")
    from ttviz_core.agent import server

    server.build().run("stdio")
