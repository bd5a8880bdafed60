import pytest

from tests.support import build
from ttviz_core import QueryError, Run, open_run
from ttviz_core.engine import catalog, sandbox

VIEWS = sorted(view.name for view in catalog.public_views())


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    base = tmp_path_factory.mktemp("sql")
    build.memory_report(base / "run", [build.op("ttnn.add"), build.op("ttnn.mul"), build.op("ttnn.add")])
    return base


@pytest.fixture
def folder(shared, monkeypatch):
    monkeypatch.setenv("TTVIZ_HOME", str(shared / "home"))
    return shared / "run"


@pytest.fixture
def sql(cli, folder):
    return lambda query, *flags: cli("sql", *flags, "--", query, folder)


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("select count(*) from OPERATIONS;", 3),
        ("-- why\nSELECT count(*) FROM operations; -- done", 3),
        ("SELECT 'é;' /* ; */ -- ;", "é;"),
        ("SELECT 'query(1)'", "query(1)"),
        ("PIVOT (SELECT name FROM operations) ON name USING count(*)", 2),
        ("PIVOT (SELECT name FROM operations) ON name USING count(*); -- done", 2),
        ("DESCRIBE operations", "rank"),
        ("SUMMARIZE SELECT name FROM operations", "name"),
        ("EXPLAIN FROM operations", "physical_plan"),
        ("/* why */ EXPLAIN ANALYZE FROM operations; -- done", "analyzed_plan"),
        ("EXPLAIN (FORMAT json) SELECT 1", "physical_plan"),
    ],
)
def test_what_reads_is_run(folder, query, first):
    with open_run(folder) as run:
        _, rows = sandbox.execute(run._database, query, sandbox.Limits(rows=100), sandbox.fetch_rows)
    assert rows[0][0] == first


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 1; SELECT 2",
        "CREATE TABLE t AS SELECT 1",
        "CREATE TABLE t AS PIVOT operations ON name",
        "DROP VIEW operations",
        "COPY (SELECT 1) TO '{}/out.csv'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{}/out.csv'",
        "EXPLAIN (ANALYZE) COPY (SELECT 1) TO '{}/out.csv'",
        "ATTACH '{}/out.db'",
        "EXPORT DATABASE '{}/out'",
        "IMPORT DATABASE '{}'",
        "LOAD sqlite",
        "SET enable_external_access = true",
        "PRAGMA enable_profiling",
        "CALL checkpoint()",
        "FROM '{}/private.csv'",
        "FROM read_text('{}/private.csv')",
        "FROM glob('{}/*')",
        "FROM sqlite_scan('{}/out.db', 't')",
        "FROM query('SELECT 1')",
        'FROM "Enable_Logging" /* */ ()',
        "SELECT current_setting('temp_directory')",
        "SELECT 'temp_directory'.current_setting()",
        "FROM duckdb_settings()",
        "FROM pg_catalog.pg_settings",
    ],
)
def test_what_writes_or_looks_outside_is_refused(tmp_path, query):
    (tmp_path / "private.csv").write_text("a\n1\n")
    (tmp_path / "schema.sql").write_text("SELECT 1")
    (tmp_path / "load.sql").write_text("")
    with pytest.raises(QueryError, match=r"^(Only one read-only statement|A query can read only this run's views)"):
        Run([]).sql(query.format(tmp_path))
    assert list(tmp_path.glob("out*")) == []


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (" -- nothing", "The query is empty"),
        ("SELEC 1", "syntax error"),
        ("FROM ops", "There is no view named ops. The views are: "),
        ("SELECT nam FROM operations", '"name"'),
        ("SELECT name::INT FROM operations", "Could not convert"),
        ("SELECT $x", "parameter"),
    ],
)
def test_a_mistake_gets_one_line(sql, query, words):
    result = sql(query)
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert words in result.err


@pytest.mark.parametrize(
    ("setting", "value", "query"),
    [
        ("TTVIZ_SQL_SECONDS", "0.2", "SELECT sum(hash(range)) FROM range(1000000000000)"),
        ("TTVIZ_SQL_MEMORY_MB", "32", "SELECT len(list(range)) FROM range(50000000)"),
        ("TTVIZ_SQL_MEMORY_MB", "32", "SELECT repeat('x', 100000000)"),
        ("TTVIZ_SQL_MEMORY_MB", "32", "SELECT range(10000000)"),
        ("TTVIZ_SQL_MEMORY_MB", "32", "SELECT repeat('x', 1000) || range FROM range(100000)"),
    ],
)
def test_a_limit_names_its_setting(sql, monkeypatch, setting, value, query):
    monkeypatch.setenv(setting, value)
    result = sql(query)
    assert (result.status, len(result.out), result.err.count("\n")) == (1, 0, 1)
    assert setting in result.err


def test_rows_are_cut_with_a_note_except_in_python(sql, monkeypatch):
    monkeypatch.setenv("TTVIZ_SQL_ROWS", "2")
    cut = sql("SELECT operation_id AS n FROM operations ORDER BY n DESC", "--json")
    assert (cut.json(), "first 2 rows" in cut.err) == ([{"n": 3}, {"n": 2}], True)
    assert sql("FROM range(2)").err == ""
    assert len(Run([]).sql("FROM range(3)")) == 3


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("1.5 a, 'nan'::DOUBLE b, DATE '2025-01-02' c", {"a": 1.5, "b": None, "c": "2025-01-02"}),
        ("[{x: 1}] a, MAP {1: 'x'} b, INTERVAL 1 HOUR c", {"a": [{"x": 1}], "b": {"1": "x"}, "c": "1:00:00"}),
        ("1 a, 2 a_2, 3 a", {"a": 1, "a_2": 2, "a_1": 3}),
        ("(1::HUGEINT << 100) a", {"a": 1 << 100}),
        ("(1, 'x') a, NULL b, NULL::TIMESTAMPTZ c", {"a": [1, "x"], "b": None, "c": None}),
    ],
)
def test_json_of_awkward_types(sql, columns, expected):
    assert sql(f"SELECT {columns}", "--json").json() == [expected]


def test_every_view_is_described_and_empty_without_its_report():
    run = Run([])
    union = " UNION ALL ".join(f"SELECT '{view}' AS name FROM {view}" for view in VIEWS)
    assert list(run.sql(union).name) == []
    assert (
        list(
            run.sql(
                "SELECT view_name FROM duckdb_views WHERE schema_name = 'main' AND coalesce(comment, '') = ''"
            ).view_name
        )
        == []
    )
    bare = run.sql(
        "SELECT table_name, column_name FROM duckdb_columns WHERE schema_name = 'main' AND coalesce(comment, '') = ''"
    )
    assert bare.to_numpy().tolist() == []
    assert list(run.sql("SHOW TABLES").name) == VIEWS
