"""The flags that choose a part of a trace, and say how its ops are scored."""

import argparse
from collections.abc import Callable
from dataclasses import replace

from ttviz_core import TraceOptions, Window
from ttviz_core.perf.answers.trace import parse_id_range


def add(
    parser: argparse.ArgumentParser, about: str | None = "Without these, one warm pass is found."
) -> Callable[..., object]:
    """Returns the way to add another flag to those that choose ops."""
    choose = parser.add_argument_group("which ops", about).add_argument
    choose("--start-signpost", "--signpost", metavar="NAME", help="start after the first signpost of this name")
    choose(
        "--end-signpost",
        metavar="NAME",
        help="end before the first signpost of this name (the second, if it is also the start)",
    )
    choose("--ignore-signposts", action="store_true", help="take the whole trace")
    choose("--iteration", type=int, metavar="N", help="take the Nth repeated pass, from 1")
    choose("--id-range", metavar="RANGE", help="keep these IDs: 7, 5-10, 31- or -12")
    choose("--tracing-mode", action="store_true", help="keep file order (automatic for trace replays)")
    score = parser.add_argument_group("scoring").add_argument
    score("--arch", metavar="NAME", help="wormhole, blackhole (p150), p100, bh20 or n1; detected by default")
    score(
        "--active-experts", type=_positive, metavar="K", help="active experts per group, for sparse matmuls without nnz"
    )
    return choose


def window(arguments: argparse.Namespace) -> Window:
    first_id, last_id = parse_id_range(arguments.id_range) if arguments.id_range else (None, None)
    return Window(
        whole=arguments.ignore_signposts,
        start_signpost=arguments.start_signpost,
        end_signpost=arguments.end_signpost,
        iteration=arguments.iteration,
        first_id=first_id,
        last_id=last_id,
    )


def scoring(arguments: argparse.Namespace) -> TraceOptions:
    return TraceOptions(arch=arguments.arch, active_experts=arguments.active_experts, file_order=arguments.tracing_mode)


def judging(arguments: argparse.Namespace) -> TraceOptions:
    """The scoring, with the window that takes the place of a pass if one was chosen."""
    return replace(scoring(arguments), window=window(arguments).if_chosen())


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 1 << 31:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)
