"""The arguments that several tools take, as an agent reads of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from ttviz_core import ReportError, Run, TraceOptions, Window, open_run

Json = dict[str, Any]

Paths = Annotated[list[str], Field(description="The files, folders, archives or library names of one run.")]
Limit = Annotated[int, Field(ge=1, le=10_000, description="The most rows in each list of the answer.")]
Rank = Annotated[int | None, Field(description="The host, in a memory report of several.")]
Signpost = Annotated[str | None, Field(description="Cuts the trace at the first signpost of this name.")]
Iteration = Annotated[int | None, Field(description="Takes this repeated pass, from 1.")]
Experts = Annotated[int | None, Field(description="Active experts, for sparse matmuls that do not record it.")]


def judging(
    start_signpost: str | None, end_signpost: str | None, iteration: int | None, active_experts: int | None = None
) -> TraceOptions:
    window = Window(start_signpost=start_signpost, end_signpost=end_signpost, iteration=iteration)
    return TraceOptions(active_experts=active_experts, window=window.if_chosen())


@contextmanager
def opened(paths: list[str], role: str | None = None, options: TraceOptions | None = None) -> Iterator[Run]:
    """`role` is a file that the tool needs."""
    if not paths:
        raise ReportError("paths is empty. Give a report's file or folder, or a name that the tool list shows.")
    with open_run(*paths, options=options) as run:
        if role:
            run.require(role)
        yield run
