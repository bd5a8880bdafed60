"""The source of a module, with what each of its lines costs."""

from itertools import groupby

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database
from ttviz_core.structure.answers.model import ModelTree
from ttviz_core.structure.answers.source import Listing, SourceLine
from ttviz_core.structure.tree.model import INSIDE

_MOST_FUNCTIONS = 5
# A longer function is shown only around its calls.
_MOST_WHOLE_LINES = 60
_CONTEXT_LINES = 2

# A line counts all that ran below it, and a stack that passes it twice counts once.
_LINES = f"""
    WITH timed AS (
        SELECT operation_id, _steady_sum(device_time_us) AS time_us FROM _module_ops WHERE rank = $rank GROUP BY ALL
    ), held AS (
        SELECT operation_id, sum(bytes) AS bytes FROM _module_holdings WHERE rank = $rank AND memory = $by GROUP BY ALL
    ), stacks AS (
        SELECT stack, count(*) AS calls, _steady_sum(time_us) AS time_us, max(peak_bytes) AS peak_bytes,
            sum(bytes) AS bytes, min(operation_id) AS operation_id
        FROM _module_calls JOIN _call_stacks USING (rank, operation_id)
        LEFT JOIN timed USING (operation_id) LEFT JOIN held USING (operation_id)
        WHERE rank = $rank AND is_work AND module IS NOT NULL AND {INSIDE} GROUP BY stack
    ), functions AS (
        SELECT source_file, function, first_line, sum(calls) AS calls, max(depth) AS depth FROM stacks JOIN (
            SELECT stack, source_file, function, first_line, min(depth) AS depth FROM _stack_lines GROUP BY ALL
        ) USING (stack) GROUP BY ALL
    ), lines AS (
        SELECT source_file, function, first_line, last_line, source_line, min(code) AS code,
            _steady_sum(time_us) AS time_us, max(peak_bytes) AS peak_bytes, sum(bytes)::BIGINT AS bytes,
            min(operation_id) AS operation_id
        FROM stacks JOIN (SELECT DISTINCT * EXCLUDE (depth) FROM _stack_lines) USING (stack) GROUP BY ALL
    )
    FROM lines JOIN functions USING (source_file, function, first_line)
    ORDER BY calls DESC, depth DESC, source_file, function, first_line, source_line"""


def listings(database: Database, tree: ModelTree) -> list[Listing]:
    """The innermost function that runs all of the module, then those that it calls, and last its caller."""
    rows = database.query(_LINES, rank=tree.rank, by=tree.by, paths=list(tree.instances)).rows()
    functions = [
        list(own) for _, own in groupby(rows, lambda row: (row["source_file"], row["function"], row["first_line"]))
    ]
    if not functions:
        return []
    own, *others = functions
    called = sorted(
        (lines for lines in others if lines[0]["depth"] > own[0]["depth"]), key=lambda lines: lines[0]["depth"]
    )
    callers = [lines for lines in others if lines[0]["depth"] < own[0]["depth"]]
    shown = [own, *called[: _MOST_FUNCTIONS - 2], *callers[:1]]
    files = database.query(
        "SELECT source_file, contents FROM source_files WHERE list_contains($files, source_file)",
        files=[lines[0]["source_file"] for lines in shown],
    )
    texts = {file["source_file"]: file["contents"] for file in files.rows()}
    return [_listing(lines, texts.get(lines[0]["source_file"]), is_caller=lines in callers[:1]) for lines in shown]


def _listing(rows: list[Row], stored: str | None, *, is_caller: bool) -> Listing:
    """Without the stored file, the lines that the stacks quote are all there is."""
    first, last = rows[0]["first_line"], rows[0]["last_line"]
    costs = {row["source_line"]: row for row in rows}
    texts = {number: row["code"] for number, row in costs.items()}
    if stored:
        is_whole = first and last - first < _MOST_WHOLE_LINES and not is_caller
        near = {number + step for number in costs for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
        wanted = set(range(first, last + 1)) if is_whole else {first, *near}
        numbered = enumerate(stored.split("\n"), 1)
        texts |= {n: text.rstrip() for n, text in numbered if n in wanted and (not first or first <= n <= last)}
    lines = [
        SourceLine(number, text, cost["time_us"], cost["peak_bytes"], cost["bytes"], cost["operation_id"])
        if (cost := costs.get(number))
        else SourceLine(number, text)
        for number, text in sorted(texts.items())
    ]
    return Listing(rows[0]["source_file"], rows[0]["function"], is_caller, lines)
