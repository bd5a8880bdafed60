"""The kinds of report."""

from typing import Literal

Kind = Literal["memory", "perf", "npe", "cluster"]
KIND_LABELS: dict[Kind, str] = {
    "memory": "Memory report",
    "perf": "Performance report",
    "npe": "NoC timeline",
    "cluster": "Cluster descriptor",
}


def kind_noun(kind: Kind) -> str:
    """Its label in the middle of a sentence."""
    return KIND_LABELS[kind].lower().replace("noc", "NoC")
