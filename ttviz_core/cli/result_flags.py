"""The flags that record what a run changed and what came of it."""

import argparse

_LABELS = ("note", "pcc", "min_pcc", "wall_ms")


def add(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("tuning log", "`ttviz history` lists them. An empty value removes one.")
    flag.add_argument("--note", metavar="TEXT", help="what was changed for this run")
    flag.add_argument("--pcc", metavar="X", help="its accuracy, as the correlation with a reference: 1 is exact")
    flag.add_argument("--min-pcc", metavar="X", help="the lowest PCC that is good enough, from this run of a series on")
    flag.add_argument("--wall-ms", metavar="MS", help="the time of one pass by the clock, measured by you")


def labels(arguments: argparse.Namespace) -> dict[str, str]:
    """Those that were given."""
    return {name: value for name in _LABELS if (value := getattr(arguments, name)) is not None}
