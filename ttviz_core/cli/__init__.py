"""The `ttviz` command: one module per subcommand, each with `configure(parser)` and `run(arguments)`."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence

from ttviz_core import library
from ttviz_core.basics.errors import TtvizError
from ttviz_core.cli import output

COMMANDS = {
    "app": "start the app (the default)",
    "record": "run a script or pytest, and record it",
    "summary": "the verdict and ranked findings",
    "perf": "per-op performance table, advice and stacked report",
    "memory": "memory peaks, late allocations and errors",
    "fix": "a patch that makes a run fit in memory, or lowers its peak",
    "npe": "the hottest links of a NoC timeline",
    "diff": "what changed between two runs",
    "check": "fail on a regression against baselines",
    "history": "where each series of runs shifted, and its export as Parquet",
    "export": "write a report to hand in",
    "sql": "run one read-only query on the model",
    "views": "describe the SQL views",
    "mcp": "serve the answers to a coding agent",
    "sync": "fetch reports from another machine over SSH",
    "add": "add reports to the library",
    "demo": "add the demo reports to the library",
    "list": "list the library",
    "edit": "rename a run, attach or detach a report, or set its chip",
    "remove": "remove runs or reports from the library",
}
BAD_INPUT = 1
# A long trace makes an object for each op. Python's default would search them all for cycles again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        with output.streams():
            return _run(list(sys.argv[1:] if argv is None else argv))
    except TtvizError as error:
        output.note(f"ttviz: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130


def parse(name: str, parser: argparse.ArgumentParser, words: Sequence[str]) -> argparse.Namespace:
    """Flags may come anywhere, except that those after the command which `record` runs are that command's own."""
    return parser.parse_args(words) if name == "record" else parser.parse_intermixed_args(words)


def _run(words: list[str]) -> int:
    if words == ["--version"]:
        from importlib.metadata import version

        output.say(f"ttviz {version('ttviz')}")
        return 0
    if not words or words[0] not in (*COMMANDS, "-h", "--help"):
        words.insert(0, "app")
    parser = argparse.ArgumentParser(prog="ttviz", description="Why is a TT-NN run slow, and what fills its memory?")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    subparsers = parser.add_subparsers(metavar="COMMAND")
    commands = {name: subparsers.add_parser(name, help=summary) for name, summary in COMMANDS.items()}
    if words[0] not in commands:
        parser.print_help()
        return 0
    # Only the chosen command is imported, which keeps start-up short.
    module = importlib.import_module(f"{__name__}.{words[0]}_command")
    command = commands[words[0]]
    command.description = module.__doc__
    module.configure(command)
    arguments = parse(words[0], command, words[1:])
    library.recover()
    with output.progress_bar():
        status: int = module.run(arguments) or 0
    return status
