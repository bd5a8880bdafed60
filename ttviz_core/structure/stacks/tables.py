"""Fills the tables that come from Python stacks."""

import re

from ttviz_core.engine.job import Job
from ttviz_core.structure.stacks.frames import user_frames

TABLES = ("_stack_modules",)
NEEDS = ("_stack_traces",)


def read_stacks(job: Job) -> None:
    stacks = job.rows(
        "SELECT rank, stack_trace, list(operation_id) AS ids FROM _stack_traces WHERE stack_trace != '' GROUP BY ALL"
    )
    with job.appending("_stack_modules") as append:
        for stack in stacks:
            calls = [re.findall(r"self\.(\w+)\(", frame.text) for frame in user_frames(stack["stack_trace"])]
            module = ".".join(names[0] for names in calls if len(names) == 1 and names != ["forward"])
            for operation_id in stack["ids"] if module else ():
                append({"rank": stack["rank"], "operation_id": operation_id, "module": module, "is_setup": False})
