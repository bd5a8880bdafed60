"""Commands and pages on an input, against the same on a tenth of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs, servers
from benchmarks.measure import TTVIZ, Bench, Result, at_most, timed
from benchmarks.socket_visitor import visiting
from ttviz_core.ui.navigation import PAGES

_MOST_GROWTH = 12
# Each library names its input `run`.
_ARGUMENTS = {
    "summary": ("run",),
    "perf": ("run",),
    "memory": ("run",),
    "diff": ("run", "run"),
    "list": (),
    "history": (),
}
# Left to themselves, these pages would show one pass or section, whatever the size of the trace.
_PARAMETERS = {"performance": {"window": "Whole trace"}, "stacked": {"window": "Whole trace"}}
_PARAMETERS["compare"] = {"earlier": "run"}
_TRACE_PAGES = ("overview", "model", "performance", "stacked", "compare")


@dataclass(frozen=True)
class _Input:
    home: Path
    files: Sequence[Path]


def rows(bench: Bench) -> Iterator[Result]:
    sizes = _libraries(bench, inputs.large_trace, 100_000, inputs.OPS_CSV)
    return _compare(bench, "100,000 rows", sizes, ("summary", "perf"), _TRACE_PAGES)


def signposts(bench: Bench) -> Iterator[Result]:
    sizes = _libraries(bench, inputs.signposted_trace, 5_000, inputs.OPS_CSV)
    return _compare(bench, "5,000 signposts", sizes, ("summary",), _TRACE_PAGES)


def layers(bench: Bench) -> Iterator[Result]:
    sizes = _libraries(bench, inputs.layered_trace, 320, inputs.OPS_CSV)
    return _compare(bench, "320 layers", sizes, ("summary", "diff"), _TRACE_PAGES)


def operations(bench: Bench) -> Iterator[Result]:
    sizes = _libraries(bench, inputs.memory_report, 10, "db.sqlite")
    pages = ("overview", "model", "buffers", "operations", "tensors", "graph")
    return _compare(bench, "11,380 operations", sizes, ("summary", "memory"), pages)


def stored_runs(bench: Bench) -> Iterator[Result]:
    sizes = [_Input(*inputs.library_of_many(bench, count)) for count in (1_000, 100)]
    return _compare(bench, "1,000 stored runs", sizes, ("list", "history"), ("overview", "reports", "history"))


def _libraries(bench: Bench, build: Callable[[Bench, int], Path], size: int, main: str) -> list[_Input]:
    folders = [build(bench, size), build(bench, size // 10)]
    return [_Input(inputs.library(bench, folder.name, {"run": folder}), [folder / main]) for folder in folders]


def _compare(
    bench: Bench, what: str, sizes: list[_Input], commands: Sequence[str], pages: Sequence[str]
) -> Iterator[Result]:
    seconds: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
    with servers.ttviz(bench, home=sizes[0].home) as large, servers.ttviz(bench, home=sizes[1].home) as small:
        for _ in range(bench.rounds):
            for side, server in enumerate((large, small)):
                for work, taken in _visit(sizes[side], server, commands, pages):
                    seconds[work][side].append(taken)
    for work, (full, tenth) in seconds.items():
        yield at_most(_MOST_GROWTH, f"{work}, {what}", full, tenth)


def _visit(
    given: _Input, server: servers.Server, commands: Sequence[str], pages: Sequence[str]
) -> Iterator[tuple[str, float]]:
    """A file with a new time is a new file to ttviz. So each step converts what those before it did not need."""
    for file in given.files:
        file.touch()
    for command in commands:
        yield f"`{command}`", timed((*TTVIZ, command, *_ARGUMENTS[command]), given.home).seconds
    with visiting(server) as visitor:
        for page in pages:
            view = visitor.open(page, run="run", **_PARAMETERS.get(page, {}))
            if view.errors:
                raise RuntimeError(f"The {page} page failed: {view.errors[0]}")
            yield f"{PAGES[page].title} page", view.seconds
