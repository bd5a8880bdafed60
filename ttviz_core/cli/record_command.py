"""Runs a script or a pytest command as it is, and records a memory report of it. Each test is a run of its own.

The command runs twice: normally, and then dry, which shows the circular buffers that the L1 peak needs.
The output and exit status are those of the normal run.

Example: ttviz record --mock n150 -- python model.py
"""

import argparse
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

from ttviz_core import Run, library, open_run
from ttviz_core.basics import settings
from ttviz_core.basics.errors import TtvizError, first_line
from ttviz_core.cli import output, summary_command
from ttviz_core.record import mock, recording
from ttviz_core.record.recording import Plan, RecordedRun

_VERDICTS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "ttviz record [--out DIR] [--name N] [--mock CHIP] [--perf] [--no-dry] -- COMMAND…"
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="what runs the model, such as: python model.py")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder to write in (default: the library)")
    parser.add_argument("--name", metavar="N", help="the run's name (default: that of the script or test)")
    parser.add_argument(
        "--mock",
        type=str.lower,
        choices=mock.CARDS,
        metavar="CHIP",
        help=f"run with no card, on a mock {', '.join(mock.CARDS)}: memory is real, values and times are not",
    )
    parser.add_argument("--perf", action="store_true", help="also run it under the profiler, to time each op")
    parser.add_argument("--no-dry", action="store_true", help="skip the dry run; the L1 peak is then a lower bound")


def run(arguments: argparse.Namespace) -> int:
    plan = Plan(
        command=arguments.command,
        name=arguments.name,
        mock=arguments.mock,
        dry=not arguments.no_dry,
        perf=arguments.perf,
    )
    out = arguments.out or _new_folder()
    try:
        recorded = recording.record(plan, out, _say)
        for problem in recorded.problems:
            _say(problem)
        if recorded.runs:
            if recorded.status:
                _say(f"The command failed with status {recorded.status}. The recording covers what it ran.")
            _conclude(recorded.runs, arguments.out)
    except KeyboardInterrupt:
        _say(f"Interrupted. What was captured is in {out}" + ("" if arguments.out else ", or in the library."))
        raise
    finally:
        if not arguments.out:
            with suppress(OSError):  # It stays if it holds a log, or a run that the library did not take.
                out.rmdir()
    return recorded.status


def _say(text: str) -> None:
    output.note(f"ttviz: {text}")


def _new_folder() -> Path:
    parent = settings.home() / "recordings"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=parent, prefix=""))
    except OSError as error:
        raise TtvizError(f"{parent} could not be written: {first_line(error)}. Give --out a folder.") from error


def _conclude(runs: list[RecordedRun], out: Path | None) -> None:
    kept = {each.name: (out / each.folder.name if len(runs) > 1 else out) if out else _store(each) for each in runs}
    shown = sorted(runs, key=lambda each: not each.capture.stopped_by)[:_VERDICTS_SHOWN]
    for each in shown:
        output.say()
        _print_verdict(each.name, kept[each.name])
        output.say(_how_to_open(kept[each.name]))
    if rest := len(runs) - len(shown):
        output.say()
        output.say(f"{rest:,} more were recorded. Open them all with: ttviz app {shlex.quote(str(out)) if out else ''}")


def _store(recorded: RecordedRun) -> library.StoredRun | Path:
    """Moves a run into the library. One that cannot be moved stays in its folder."""
    try:
        added = library.add_paths([recorded.folder], name=recorded.name, copy=True)
    except TtvizError as error:
        _say(f"{recorded.name} could not be added to the library, and stays in {recorded.folder}. {error}")
        return recorded.folder
    recorded.discard()
    # A trace that does not link with the memory report is a run of its own.
    with_memory, *others = sorted(added.runs, key=lambda each: not each.report("memory"))
    for other in others:
        _say(f"The trace of {recorded.name} does not match its memory report, and is listed as {other.name}.")
    return with_memory


def _how_to_open(kept: library.StoredRun | Path) -> str:
    if isinstance(kept, Path):
        return f"Open it with: ttviz app {shlex.quote(str(kept))}"
    if library.stored_as(kept.name):
        return f"Open it with: ttviz app {shlex.quote(kept.name)}"
    return f"Open it with `ttviz app`, and choose {kept.name} there. In this folder, that name means a file or folder."


def _print_verdict(name: str, kept: library.StoredRun | Path) -> None:
    try:
        with open_run(kept) if isinstance(kept, Path) else Run(kept.sources()) as opened:
            summary = opened.summary()
    except TtvizError as error:
        output.say(f"{name}: {error}")
        return
    output.say(f"{name}: {summary.verdict}")
    if findings := [each for each in summary.findings if each == summary.lead or each in summary.doubts]:
        for finding in findings:
            summary_command.print_finding(finding)
        output.say()
