"""The MCP server. It only reads, and speaks on standard input and output."""

import functools
import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from ttviz_core import TtvizError
from ttviz_core.agent import memory_tools, run_tools, time_tools
from ttviz_core.agent.arguments import Json

_INSTRUCTIONS = (
    "Answers why a TT-NN run is slow, what fills its memory, and what changed. Start with summary. "
    "Times are in µs, and sizes in bytes per core or bank. A key that is absent is unknown, not zero. "
    "Read doubts before relying on a figure. left_out counts the rows that were cut."
)
_TOOLS: dict[str, Callable[..., Json]] = {
    "summary": run_tools.summary,
    "load": run_tools.load,
    "list": run_tools.list_runs,
    "provenance": run_tools.provenance,
    "modules": run_tools.modules,
    "perf": time_tools.perf,
    "op": time_tools.op,
    "program_cache": time_tools.program_cache,
    "zones": time_tools.zones,
    "npe": time_tools.npe,
    "memory": memory_tools.memory,
    "fix": memory_tools.fix,
    "operations": memory_tools.operations,
    "operation": memory_tools.operation,
    "tensor": memory_tools.tensor,
    "diff": run_tools.diff,
    "check": run_tools.check,
    "history": run_tools.history,
    "sql": run_tools.sql,
    "views": run_tools.views,
}


def build() -> MCPServer:
    server = MCPServer("ttviz", instructions=_INSTRUCTIONS, version=version("ttviz"), log_level="WARNING")
    reads_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for name, tool in _TOOLS.items():
        server.add_tool(_served(tool), name, annotations=reads_only, structured_output=False)
    return server


def _served(tool: Callable[..., Json]) -> Callable[..., CallToolResult]:
    @functools.wraps(tool)
    def serve(**arguments: Any) -> CallToolResult:
        try:
            answer = tool(**arguments)
        except TtvizError as error:
            # The text of any other exception is kept from the client.
            raise ToolError(str(error)) from error
        text = json.dumps(answer, ensure_ascii=False, separators=(",", ":"))
        return CallToolResult(content=[TextContent(text=text)], structured_content=answer)

    return serve
