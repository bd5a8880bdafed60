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


@dataclass(frozen=True)
class Bench:
    """`work` keeps the built inputs and the peers' environments between runs."""

    samples: Path
    work: Path

    def peer(self, requirement: str) -> Path:
        """The `bin` folder of an environment that holds only this tool."""
        folder = self.work / requirement.replace("==", "-")
        if not (folder / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            subprocess.run([folder / "bin" / "pip", "install", "--quiet", requirement], check=True)
            (folder / "installed").touch()
        return folder / "bin"

    def cold(self, command: Sequence[object]) -> Cost:
        """Wall time and peak resident memory of one process, with an empty ttviz cache."""
        with tempfile.TemporaryDirectory(dir=self.work) as home:
            environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
            started = time.perf_counter()
            process = subprocess.Popen(
                [str(word) for word in command],
                env=environment | {"TTVIZ_HOME": home},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
        return Cost(seconds, usage.ru_maxrss / 1024)

    def side_by_side(self, ours: Sequence[object], theirs: Sequence[object], *, runs: int) -> tuple[Cost, Cost]:
        """Medians of alternating runs, so that a busy spell hits both."""
        pairs = [(self.cold(ours), self.cold(theirs)) for _ in range(runs)]
        ours_cost, theirs_cost = medians(pairs)
        return ours_cost, theirs_cost


@dataclass(frozen=True)
class Result:
    work: str
    ours: object
    other: object
    outcome: str
    target: str
    holds: bool
