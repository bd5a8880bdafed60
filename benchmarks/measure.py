"""Timing whole processes, and installing the tools to compare with."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TTVIZ = (sys.executable, "-m", "ttviz_core")


def environment(**settings: object) -> dict[str, str]:
    """For a measured process: with these settings, and otherwise as a user has it."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("TTVIZ_", "PYTHONDONTWRITE"))}
    return kept | {name: str(value) for name, value in settings.items()}


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def medians(rounds: Sequence[Sequence[Cost]]) -> list[Cost]:
    """Of each measurement, over the rounds."""
    return [
        Cost(statistics.median(cost.seconds for cost in costs), statistics.median(cost.megabytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def timed(command: Sequence[object], home: Path) -> Cost:
    """Wall time and peak resident memory of one process."""
    with tempfile.TemporaryFile() as errors:
        words, started = [str(word) for word in command], time.perf_counter()
        process = subprocess.Popen(words, env=environment(TTVIZ_HOME=home), stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(words)} failed: {errors.read().decode()}")
    return Cost(seconds, usage.ru_maxrss / 1024)


@dataclass(frozen=True)
class Bench:
    """`work` keeps the built inputs and the peers' environments between runs."""

    samples: Path
    work: Path
    rounds: int

    def peer(self, requirement: str) -> Path:
        """The `bin` folder of an environment that holds only this tool."""
        folder = self.work / requirement.replace("==", "-")
        if not (folder / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            subprocess.run([folder / "bin" / "pip", "install", "--quiet", requirement], check=True)
            (folder / "installed").touch()
        return folder / "bin"

    @property
    def output(self) -> Path:
        """Where a command may write a table. Each starts without it."""
        return self.work / "table.csv"

    def cold(self, command: Sequence[object]) -> Cost:
        """With an empty ttviz library and cache."""
        self.output.unlink(missing_ok=True)
        with tempfile.TemporaryDirectory(dir=self.work) as home:
            return timed(command, Path(home))

    def side_by_side(self, *commands: Sequence[object]) -> list[Cost]:
        """Medians of alternating runs, so that a busy spell hits all."""
        return medians([[self.cold(command) for command in commands] for _ in range(self.rounds)])


@dataclass(frozen=True)
class Result:
    work: str
    ours: object
    other: object
    outcome: str
    target: str
    holds: bool


def at_most(times: float, work: str, ours: Sequence[float], other: Sequence[float]) -> Result:
    """Whether the median of our seconds is within so many times that of the other's."""
    seconds, base = statistics.median(ours), statistics.median(other)
    outcome = f"{seconds / base:.1f}× the time"
    return Result(work, f"{seconds:.2f} s", f"{base:.2f} s", outcome, f"{times}× the time", seconds <= times * base)
