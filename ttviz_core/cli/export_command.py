"""Writes the verdict, main charts and tables as one HTML file that opens offline, or as Markdown."""

import argparse
from pathlib import Path

from ttviz_core import export, open_run, outputs
from ttviz_core.basics.errors import ReportError
from ttviz_core.cli import output, trace_flags

_FORMATS: dict[str, export.DocumentFormat] = {".html": "html", ".htm": "html", ".md": "md", ".markdown": "md"}


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="ends in .html or .md")
    trace_flags.add(parser)


def run(arguments: argparse.Namespace) -> None:
    target: Path = arguments.output
    if target.suffix.lower() not in _FORMATS:
        raise ReportError(f"The format of {target} is not known. End its name in .html or .md.")
    with open_run(*arguments.paths, options=trace_flags.judging(arguments)) as opened:
        text = export.render(opened, _FORMATS[target.suffix.lower()])
    outputs.save(target, text.encode(errors="replace"), opened.sources)
    output.note(f"Wrote {target}.")
