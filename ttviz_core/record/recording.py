"""The passes of one recording, and the folders that they fill.

A run's folder holds the normal capture, with the dry one in `dry/` and the trace in `perf/`.
"""

import json
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ttviz_core.basics import units
from ttviz_core.basics.errors import TtvizError, first_line, require_utf8
from ttviz_core.record import mock, tracy
from ttviz_core.record.events import Capture, Key
from ttviz_core.record.process import Pass, run_pass

_WORK = ".recording"
_LONGEST_NAME = 100


@dataclass(frozen=True, kw_only=True)
class Plan:
    command: Sequence[str]
    name: str | None = None
    mock: str | None = None
    dry: bool = True
    perf: bool = False


@dataclass(frozen=True)
class RecordedRun:
    name: str
    folder: Path
    capture: Capture

    def discard(self) -> None:
        """Deletes its files, once they are kept elsewhere. The logs of the recording stay."""
        for entry in self.folder.iterdir():
            if entry.is_file():
                entry.unlink()
            elif entry.name != _WORK:
                shutil.rmtree(entry)
        with suppress(OSError):
            self.folder.rmdir()


@dataclass
class Recording:
    """`status` is that of the normal pass. `problems` say what is missing and why. Files that they name are kept."""

    status: int
    runs: list[RecordedRun] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def record(plan: Plan, out: Path, say: Callable[[str], None]) -> Recording:
    """One run is written in `out` itself, and several in a folder each."""
    out = out.expanduser().absolute()
    work = _prepare(out)
    try:
        recording = _Session(plan, out, work, say).record()
    except TtvizError:
        shutil.rmtree(work)
        raise
    except OSError as error:
        raise _unwritable(out, error) from error
    if not any(str(work) in text for text in recording.problems):
        shutil.rmtree(work)
    return recording


def _prepare(out: Path) -> Path:
    require_utf8(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise TtvizError(f"{out} is not empty, and was left as it is. Give --out a new folder, or remove this one.")
        (out / _WORK).mkdir()
    except OSError as error:
        raise _unwritable(out, error) from error
    return out / _WORK


def _unwritable(out: Path, error: OSError) -> TtvizError:
    return TtvizError(f"{out} could not be written: {first_line(error)}. Give --out a new folder where there is space.")


class _Session:
    def __init__(self, plan: Plan, out: Path, work: Path, say: Callable[[str], None]) -> None:
        self.plan, self.out, self.work, self.say = plan, out, work, say
        self.environment = dict(os.environ) | (mock.environment(plan.mock, work) if plan.mock else {})
        self.runs: dict[Key, RecordedRun] = {}
        self.problems: list[str] = []
        self.is_interrupted = False

    def record(self) -> Recording:
        self._announce()
        normal = run_pass(self.plan.command, "normal", self.work / "normal", self.environment, say=self.say)
        captures = normal.events.captures()
        if not captures:
            reason = normal.events.why_empty(is_mock=bool(self.plan.mock))
            return Recording(normal.status, problems=[f"Nothing was captured. {reason}"])
        self.problems += normal.events.problems()
        self.is_interrupted = normal.is_interrupted
        for (key, capture), name in zip(captures.items(), _names(list(captures.values()), self.plan.name), strict=True):
            self.runs[key] = self._place(capture, name, self.out / name if len(captures) > 1 else self.out)
        if self.plan.dry and not self.is_interrupted:
            self._add_dry(normal)
        if self.plan.perf:
            self._add_traces(normal)
        if self.is_interrupted:
            self.problems.append("The recording was interrupted. What had been captured until then is kept.")
        return Recording(normal.status, list(self.runs.values()), self.problems)

    def _announce(self) -> None:
        if self.plan.dry:
            self.say(
                "The command will run twice: normally, then dry, to find the whole L1 peak. Tensors hold no real "
                "values in the dry run, so if the command saves results, skip that run with --no-dry."
            )
        if self.plan.perf:
            caveat = " A mock card runs no kernels, so its times mean nothing." if self.plan.mock else ""
            self.say(f"Afterwards the script, or each test, will run once more under the profiler.{caveat}")

    def _place(self, capture: Capture, name: str, folder: Path) -> RecordedRun:
        name = (self.plan.name or name) if folder == self.out else name
        config = capture.folder / "config.json"
        config.write_text(json.dumps(json.loads(config.read_bytes()) | {"report_name": name}, indent=4))
        folder.mkdir(exist_ok=True)
        for file in capture.folder.iterdir():
            file.rename(folder / file.name)
        return RecordedRun(name, folder, capture)

    def _add_dry(self, normal: Pass) -> None:
        self.say("Running the command again, dry and with its output hidden. Ctrl-C skips this.")
        tests = normal.events.tests
        dry = run_pass(self.plan.command, "dry", self.work / "dry", self.environment, say=self.say, tests=tests)
        self.is_interrupted = dry.is_interrupted
        captures = dry.events.captures()
        lacking = []
        for key, run in self.runs.items():
            capture = captures.get(key)
            if capture:
                capture.folder.rename(run.folder / "dry")
            if not capture or (capture.stopped_by and capture.operations < run.capture.operations):
                lacking.append(run.name)
        if lacking and not dry.is_interrupted:
            self.problems.append(
                f"The dry pass did not reach the end of {units.listing(lacking, 3)}, so some circular buffers are "
                f"unknown. Tensors hold no real values in it, which may have failed a check. Its output is in {dry.log}"
            )

    def _add_traces(self, normal: Pass) -> None:
        """A trace covers a whole process, so each test is profiled by itself."""
        runs_of = Counter(run.capture.test for run in self.runs.values())
        for number, run in enumerate(self.runs.values()):
            if self.is_interrupted:
                return
            test = run.capture.test
            if runs_of[test] > 1 or (not test and len(self.runs) > 1):
                self.problems.append(f"{run.name} has no trace, which would hold other runs too. Record it by itself.")
                continue
            self.say(f"Running {run.name} under the profiler, with its output hidden.")
            environment = tracy.settings(run.capture.operations) | self.environment
            # Not under `out`, whose path may have spaces, which the profiler cannot take.
            with tempfile.TemporaryDirectory(prefix="ttviz-") as scratch:
                command = tracy.command(normal.events.python, self.plan.command, Path(scratch))
                folder = self.work / f"perf-{number}"
                timed = run_pass(command, "perf", folder, environment, say=self.say, tests=[test] if test else [])
                self.is_interrupted = timed.is_interrupted
                if not tracy.collect(Path(scratch), run.folder / "perf") and not timed.is_interrupted:
                    self.problems.append(
                        f"The profiler wrote no trace of {run.name}. It needs a card, and a build of tt-metal with "
                        f"Tracy's tools, which the ttnn wheel lacks. Its output is in {timed.log}"
                    )


def _names(captures: list[Capture], prefix: str | None) -> list[str]:
    """Distinct, and safe as folder names and in a shell."""
    titles = Counter(title for title, _ in {(each.title, each.test) for each in captures})
    names: dict[str, str] = {}
    for each in captures:
        file = Path(each.test.partition("::")[0]).stem if each.test and titles[each.title] > 1 else None
        joined = "-".join(filter(None, [prefix, file, each.title]))
        name = stem = re.sub(r"[^\w.=+]+", "-", joined, flags=re.ASCII)[:_LONGEST_NAME].strip("-.") or "run"
        number = 1
        # A folder named `dry` would be taken for a dry capture.
        while name.casefold() in names or (name == "dry" and len(captures) > 1):
            number += 1
            name = f"{stem}-{number}"
        names[name.casefold()] = name
    return list(names.values())
