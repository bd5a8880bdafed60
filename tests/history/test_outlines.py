"""Reading many short traces in one query."""

from contextlib import closing

import pytest

from tests.support import build
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.history import outlines


@pytest.fixture
def sources(tmp_path):
    paths = [
        build.trace(tmp_path / f"{name}.csv", [build.row(ns=ns) for ns in times])
        for name, times in (("a", (1000, 2000)), ("b", (3000, 4000, 5000)), ("c", (6000, 7000)))
    ]
    return [Source("perf", path.stem, (("ops", path),)) for path in paths]


def test_each_trace_gets_what_it_would_alone(sources, tmp_path):
    with closing(Database([], TraceOptions())) as database:
        together = outlines.of_short(database, sources)
        assert together == {source.fingerprint(): outlines.of_one(database, source, tmp_path) for source in sources}
    a, b, c = together.values()
    assert (a["outline"] == c["outline"] != b["outline"], c["times_us"]) == (True, [6, 7])


def test_a_line_that_is_no_row_cannot_shift_times_into_another_trace(sources):
    sources[0].main.write_bytes(sources[0].main.read_bytes() + b"\r\n")
    with closing(Database([], TraceOptions())) as database:
        assert outlines.of_short(database, sources) == {}
