"""Fills the tables that come from Python stacks."""

import functools
from collections.abc import Iterator, Sequence
from itertools import groupby

from ttviz_core.basics import progress
from ttviz_core.basics.answer import Row
from ttviz_core.engine.job import Job
from ttviz_core.structure.stacks.holds import holds
from ttviz_core.structure.stacks.model import Model
from ttviz_core.structure.stacks.replay import Operation
from ttviz_core.structure.stacks.sources import Sources
from ttviz_core.structure.stacks.tensor_names import Namer

# Stacks are long and few of them differ, so each is fetched once.
_STACKS = "SELECT DISTINCT hash(stack_trace) AS stack, stack_trace FROM _stack_traces WHERE stack_trace != ''"
_OPERATIONS = """
    WITH inputs AS (
        SELECT rank, operation_id, list(tensor_id ORDER BY input_index) AS inputs FROM _input_tensors GROUP BY ALL
    ),
    outputs AS (
        SELECT rank, operation_id, list(tensor_id ORDER BY output_index) AS outputs FROM _output_tensors GROUP BY ALL
    )
    SELECT DISTINCT ON (rank, operation_id)
        rank, operation_id, coalesce(name, '') AS name, hash(stack_trace) AS stack,
        coalesce(inputs, []) AS inputs, coalesce(outputs, []) AS outputs
    FROM _operations JOIN _stack_traces USING (rank, operation_id)
    LEFT JOIN inputs USING (rank, operation_id) LEFT JOIN outputs USING (rank, operation_id)
    WHERE stack_trace != '' ORDER BY rank, operation_id, name, stack"""


def stored_sources(job: Job) -> Sources:
    files = job.rows("FROM _source_files WHERE path IS NOT NULL AND contents IS NOT NULL ORDER BY ALL")
    return Sources({file["path"]: file["contents"] for file in files})


def hosts(job: Job, sources: Sources) -> Iterator[tuple[int, list[Row], list[Operation]]]:
    """Each rank with its operations that have a stack: as rows, and placed in the source."""
    stacks = {row["stack"]: row["stack_trace"] for row in job.rows(_STACKS)}
    sites = functools.cache(lambda stack, name: sources.sites(stacks[stack], name))
    for rank, group in groupby(job.rows(_OPERATIONS), key=lambda row: row["rank"]):
        rows = list(group)
        operations = [
            Operation(row["name"], sites(row["stack"], row["name"]), row["inputs"], row["outputs"]) for row in rows
        ]
        yield rank, rows, operations


def read_stacks(job: Job) -> None:
    progress.report("Reading the Python stacks", 0)
    with (
        job.appending("_stack_modules") as add_module,
        job.appending("_tensor_names") as add_name,
        job.appending("_tensor_holds") as add_hold,
    ):
        for rank, rows, operations in hosts(job, stored_sources(job)):
            progress.report("Finding the modules", 0)
            model = Model(operations)
            for row, visit in zip(rows, model.innermost, strict=True):
                if visit and (module := model.module(visit)):
                    place = {"module": module, "class_name": model.class_name(module)}
                    key = {"rank": rank, "operation_id": row["operation_id"]}
                    add_module(key | place | {"is_setup": model.context(visit).is_setup})
            progress.report("Naming the tensors", 0)
            for name in tensor_names(model, operations):
                add_name({"rank": rank} | name)
            progress.report("Finding what holds each tensor", 0)
            for tensor_id, position in holds(model.innermost, operations).items():
                add_hold({"rank": rank, "tensor_id": tensor_id, "last_operation_id": rows[position]["operation_id"]})


def tensor_names(model: Model, operations: Sequence[Operation]) -> Iterator[Row]:
    """A tensor is named after the first operation that returns it."""
    namer = Namer(model)
    seen: set[int] = set()
    for operation, visit in zip(operations, model.innermost, strict=True):
        seen.update(operation.inputs)
        for slot, tensor_id in enumerate(operation.outputs):
            if visit and tensor_id not in seen and (owner := namer.owner(visit, slot, len(operation.outputs))):
                yield {
                    "tensor_id": tensor_id,
                    "variable": owner.variable,
                    "name": namer.name(owner),
                    "module": model.module(owner.visit),
                    "source_file": owner.visit.site.frame.file,
                    "source_line": owner.visit.site.frame.line,
                }
            seen.add(tensor_id)
