"""The MCP server, driven by the official client over standard input and output."""

import asyncio
import json
import os
import sys

import pandas as pd
import pytest
from mcp import Client, StdioServerParameters

from tests.support import build, needs, saved
from tests.support.mock_reports import packed
from ttviz_core.agent.brief import brief
from ttviz_core.basics.answer import Table

DEMO = needs.ROOT / "ttviz_core" / "demo"


def ask(calls):
    """The names of all tools, and the result of each call."""

    async def converse():
        command = StdioServerParameters(
            command=sys.executable, args=["-m", "ttviz_core", "mcp"], env=dict(os.environ), cwd=needs.ROOT
        )
        async with Client(command) as client:
            tools = (await client.list_tools()).tools
            return tools, {name: await client.call_tool(name.split()[0], given) for name, given in calls.items()}

    return asyncio.run(converse())


@pytest.mark.slow
def test_every_tool_answers_briefly_and_keeps_its_doubts(tmp_path, cli):
    cells = {"PROGRAM HASH": 7, "PROGRAM CACHE HIT": "False"}
    rows = [build.row(f"Op{number}", 1000 * number, cells=cells) for number in range(1, 31)]
    old = str(build.trace(tmp_path / "old.csv", rows))
    new = str(build.trace(tmp_path / "new.csv", [*rows, build.row("Untilize", 500_000), build.row(ns="")]))
    (log := tmp_path / "log.csv").write_text(saved.text(saved.log_table()))
    cli("add", old, "--series", "s", "--note", "first")
    memory = {"paths": [str(DEMO / "wh_oom")]}
    calls = {
        "summary": {"paths": [new]},
        "load": {"paths": [new]},
        "list": {},
        "provenance": memory,
        "modules": memory,
        "perf": {"paths": [new]},
        "op": {"paths": [new], "id": 32},
        "program_cache": {"paths": [old]},
        "zones": {"paths": [str(log)]},
        "npe": {"paths": [str(build.timeline(tmp_path / "noc.json"))]},
        "memory": memory,
        "fix": {"paths": [str(packed("decoder_b8_oom"))]},
        "operations": memory | {"only_failed": True},
        "operation": memory | {"operation_id": 14},
        "tensor": memory | {"tensor_id": 18},
        "diff": {"paths": [old, new]},
        "check": {"paths": [old], "baseline": [old]},
        "history": {"series": "s"},
        "sql": {"query": "SELECT run, max(id) AS last FROM perf_ops GROUP BY run ORDER BY 2", "runs": [old, new]},
        "views": {"view": "memory_peaks"},
        "summary of nothing": {"paths": [str(tmp_path / "gone.csv")]},
    }
    tools, results = ask(calls)
    assert {tool.name for tool in tools} == {name.split()[0] for name in calls}
    refusal = results.pop("summary of nothing")
    assert refusal.is_error and "gone.csv" in refusal.content[0].text
    texts = {name: result.content[0].text for name, result in results.items()}
    assert {name: texts[name] for name, result in results.items() if result.is_error} == {}
    assert {name: len(text) for name, text in texts.items() if len(text) > 10_000} == {}
    found = {name: json.loads(text) for name, text in texts.items()}

    assert found["summary"]["findings"][0]["kind"] == "layout_conversions"
    assert all("31 of 32" in " ".join(found[name]["doubts"]) for name in ("summary", "load", "perf", "diff", "sql"))
    assert ([op["id"] for op in found["perf"]["ops"][:2]], found["perf"]["left_out"]["ops"]) == ([32, 31], 22)
    assert found["op"]["op"]["device_time_us"] == found["diff"]["device_time_delta_us"] == 500
    assert found["program_cache"]["op_codes"][0]["misses"] == 1
    assert "ran out of L1" in found["memory"]["verdict"]
    assert "+        ttnn.deallocate(gate)\n" in found["fix"]["patch"]
    assert len(found["fix"]["edits"]) == found["fix"]["patch"].count("\n+ ")
    assert [row["operation_id"] for row in found["operations"]["operations"]] == [14]
    assert {row["hops"] for row in found["tensor"]["flow"]} >= {-1, 1}
    assert found["check"]["status"] == "passed"
    assert found["history"]["log"][0]["change"] == "first"
    assert found["sql"]["rows"] == [{"run": "old", "last": 31}, {"run": "new", "last": 33}]


def test_a_brief_answer_counts_what_it_leaves_out_and_cuts_no_doubt():
    table = Table(pd.DataFrame({"a": [1.0, None, 3.0], "b": [[1], [2], [3]]}))
    small = brief({"table": table, "rows": [{"inner": [{"x": 1}] * 4}] * 3, "doubts": ["d"] * 30, "no": None}, 2)
    assert small.pop("left_out").items() >= {"table": 1, "rows": 1, "rows.inner": 6}.items()
    assert small == {
        "table": [{"a": 1, "b": [1]}, {"b": [2]}],
        "rows": [{"inner": [{"x": 1}]}] * 2,
        "doubts": ["d"] * 30,
    }
