"""Fills `_source_edits` and `_output_holds`."""

from collections.abc import Iterator, Sequence

from ttviz_core.basics.answer import Row
from ttviz_core.engine.job import Job
from ttviz_core.structure.frees.passings import Output, Passings
from ttviz_core.structure.stacks import holds, tables
from ttviz_core.structure.stacks.replay import replay
from ttviz_core.structure.stacks.sources import Sources
from ttviz_core.structure.stacks.tensor_names import Owner, Owners


def write(job: Job) -> None:
    sources = tables.stored_sources(job)
    with job.appending("_source_edits") as add_edit, job.appending("_output_holds") as add_hold:
        for rank, rows, operations in tables.hosts(job, sources) if sources else ():
            ids = [row["operation_id"] for row in rows]
            innermost, finder, rebindings = replay(operations), Owners(), holds.Rebindings()
            owners: dict[Output, Owner] = {}
            for position, (operation, visit) in enumerate(zip(operations, innermost, strict=True)):
                for slot in range(len(operation.outputs)):
                    if visit and (owner := finder.owner(visit, slot, len(operation.outputs))):
                        owners[position, slot] = owner
            for (position, slot), owner in owners.items():
                if not holds.is_kept(owner):
                    end = ids[rebindings.end(owner)]
                    add_hold({"rank": rank, "operation_id": ids[position], "slot": slot, "last_operation_id": end})
            for row in _edits(sources, Passings(sources, innermost, owners), ids):
                add_edit({"rank": rank} | row)


def _edits(sources: Sources, passings: Passings, ids: Sequence[int]) -> Iterator[Row]:
    for point, times in passings.by_point.items():
        scope, points = passings.functions[point]
        kind = point.kind
        # The variable may hold a tuple, or on some call a value that the run does not account for.
        if kind != "del" and not all(one.is_one_tensor for one in times if one.outputs or one.after is not None):
            if kind == "move" or point.replaced:
                continue
            kind = "del"
        elif kind == "deallocate" and not any(one.outputs for one in times) and not point.replaced:
            kind = "del"
        edit = {
            "source_file": sources.path(scope),
            "source_line": point.statement.end_lineno,
            "indentation": points.indentation(point.statement),
            "kind": kind,
            "variable": point.variable,
            "text": points.text(kind, point.variable),
            "function": ".".join(filter(None, (scope.class_name, scope.name))),
            "removed_line": point.replaced.lineno if point.replaced else None,
        }
        for passing in times:
            after = None if passing.after is None else ids[passing.after]
            for position, slot in passing.outputs:
                yield edit | {"operation_id": ids[position], "slot": slot, "after_operation_id": after}
            if after is None and not passing.outputs and point.is_computed:
                yield edit
