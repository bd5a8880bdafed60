"""Adds the demo to the library: memory reports of a small encoder and decoder, and traces with modelled timings."""

import argparse

from ttviz_core import demo
from ttviz_core.cli import list_command, output


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    reports = [report for run in demo.install().values() for report in run.reports]
    list_command.show(reports, as_json=arguments.json)
