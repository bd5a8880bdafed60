"""Edits of your source that make a run fit in memory, or lower its peak. Your files are never changed."""

import argparse
import shlex
from pathlib import Path

from ttviz_core import open_run, outputs
from ttviz_core.basics.errors import ReportError
from ttviz_core.cli import output
from ttviz_core.memory.answers.fix import Fix


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser)
    parser.add_argument("--patch", type=Path, metavar="FILE", help="write the edits as a patch for `patch -p1`")
    parser.add_argument("--rank", type=int, metavar="N", help="one host of a multi-host report (default: the first)")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    target = arguments.patch
    if target and target.suffix == ".py":
        raise ReportError(f"{target} names Python source, which ttviz never writes. Choose a name such as fix.patch.")
    with open_run(*arguments.paths) as opened:
        opened.require("db")
        fix = opened.fix(arguments.rank, local_folder=Path())
        if target:
            # Also with no edits, so that the patch of an earlier run is not left to be applied.
            outputs.save(target, fix.patch.encode(), opened.sources)
    if arguments.json:
        output.print_json(fix)
    else:
        _print(fix, target)
        output.note(*fix.doubts)


def _print(fix: Fix, target: Path | None) -> None:
    output.say(fix.sentence())
    for line in (*(edit.sentence() for edit in fix.edits), *fix.advice):
        output.say(f"  - {line}")
    for note in fix.notes():
        output.say(note)
    if fix.edits and target:
        command = f"patch -p1 < {shlex.quote(str(target.resolve()))}"
        output.say(f"To apply them, run this in {fix.folder or 'the folder where the model ran'}: {command}")
    elif fix.edits:
        output.say("Add --patch fix.patch to write them as a patch.")
    elif target:
        output.say(f"{target} is empty.")
