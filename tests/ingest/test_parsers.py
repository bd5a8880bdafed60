"""Seeded properties of the parsers: what is written reads back, and damage gives a message, never a crash."""

import copy
import io
import json
import math
import zipfile
from contextlib import contextmanager

import duckdb
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support import build, saved
from tests.support.build import rows
from ttviz_core import ReportError, open_run
from ttviz_core.engine import catalog
from ttviz_core.engine.registry import Subject
from ttviz_core.ingest import csv_file, csv_numbers, documents, json_stream, workbook
from ttviz_core.memory import captured_graph
from ttviz_core.topology import descriptor

# Each of these examples converts a file.
converting = settings(max_examples=20)

CELLS = st.text("aZé5 ,;\t|\"'.", max_size=6).map(str.strip)
SCALARS = st.none() | st.booleans() | st.integers(-2, 2**64 - 1) | st.floats() | st.sampled_from(["", "7", "a", "1-2"])
VALUES = SCALARS | st.lists(SCALARS, max_size=3) | st.dictionaries(st.sampled_from(["0", "id", "zones"]), SCALARS)
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1), st.integers(0, 3), st.sampled_from([b"", *(bytes([c]) for c in b'",;\n\r\0\xff.E9[{:')])
    ),
    min_size=1,
    max_size=3,
)


def edited(data, edits):
    for share, length, insertion in edits:
        place = int(share * len(data))
        data = data[:place] + insertion + data[place + length :]
    return data


@contextmanager
def refusable(is_damaged, error=ReportError):
    """Only damage may be refused. Each property has a sound example, so a parser that refuses everything fails it."""
    try:
        yield
    except error as refusal:
        assert is_damaged, refusal
        if error is ReportError:
            assert "input" in str(refusal)


@pytest.fixture
def fresh(tmp_path_factory):
    def write(content):
        path = tmp_path_factory.mktemp("example") / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@given(st.lists(st.tuples(CELLS, CELLS, CELLS)), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n", "\r"]))
def test_csv_rows_read_back(tmp_path, body, delimiter, line_end):
    table = [["title"], ["x", " op_code", "y"], *body]
    (path := tmp_path / "t.csv").write_bytes(saved.text(table, delimiter, lineterminator=line_end).encode())
    header = csv_file.read_header(path, "OP CODE", "t.csv")
    assert (header.position("OP CODE"), header.delimiter, header.lines_above) == (1, delimiter, ("title",))
    expected = [(line, list(cells)) for line, cells in enumerate(body, 3) if any(cells)]
    assert list(csv_file.records(path, header, "t.csv")) == expected


@given(
    st.integers(-(10**20), 10**20),
    st.sampled_from(["", ".5", ".125", ".0625"]),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), ("\xa0", ","), ("’", ".")]),
)
def test_a_number_reads_back_in_any_style_or_is_known_to_be_ambiguous(whole, fraction, style):
    ((cell,),) = saved.respelled([[f"{whole}{fraction}"]], *style)
    number = csv_numbers.parse(cell)
    assert number.plain(mark_is_separator=number.is_ambiguous and number.mark == style[0]) == f"{whole}{fraction}"


@converting
@given(
    st.lists(st.tuples(CELLS.filter(bool), st.integers(0, 2**50)), min_size=1, max_size=5),
    st.sampled_from(["", ",", " "]),
)
def test_ops_read_back_with_their_cells_in_step(fresh, ops, separator):
    body = ([f"Op{code}", "tt_dnn_device", f"{ns:,}".replace(",", separator)] for code, ns in ops)
    run = open_run(fresh(saved.text([["OP CODE", "OP TYPE", "DEVICE KERNEL DURATION [ns]"], *body])))
    query = "SELECT op_code, cells[1].value, kernel_ns FROM _perf_rows JOIN _perf_cells USING (file_row_number)"
    assert rows(run, f"{query} ORDER BY file_row_number") == [(f"Op{code}", f"Op{code}", ns) for code, ns in ops]


@converting
@given(EDITS)
@example([])
def test_a_damaged_trace_gains_no_ops(fresh, edits):
    with refusable(bool(edits)):
        run = open_run(fresh(edited(saved.text(saved.ops_table()).encode(), edits)))
        ((ops, has_notes),) = rows(run, "SELECT count(*), (SELECT len(notes) > 0 FROM _perf_files) FROM _perf_rows")
        assert ops <= 3 or has_notes
        if not edits:
            assert ops == 3


@converting
@given(EDITS)
@example([])
def test_a_damaged_device_log_keeps_its_other_markers_or_is_refused(fresh, edits):
    top, body = (saved.text(part).encode() for part in (saved.log_table()[:2], saved.log_table()[2:]))
    sound = b"0,2,2,BRISC,1,77,0,0,Z,ZONE_START,1,f,\n"
    with refusable(bool(edits)):
        run = open_run(fresh(top + sound + edited(body, edits)))
        assert rows(run, "SELECT core_x, cycle, zone FROM _device_markers LIMIT 1") == [(2, 77, "Z")]
        if not edits:
            assert rows(run, "SELECT count(*) FROM _device_markers") == [(6,)]


@given(st.floats(0.01, 0.999), st.integers(1, 200))
def test_json_cut_anywhere_is_never_taken_for_whole(share, chunk):
    text = json.dumps(saved.timeline()).encode()
    stream = io.BytesIO(text[: int(share * len(text))])
    with pytest.raises(json_stream.Malformed, match="cut short"):
        list(json_stream.members(lambda _: stream.read(chunk)))


@given(EDITS)
@example([])
def test_damaged_json_is_split_into_its_own_pieces_or_refused(edits):
    text = edited(json.dumps(saved.timeline()).encode(), edits).replace(b"\n", b" ").replace(b"\r", b" ")
    with refusable(bool(edits), json_stream.Malformed):
        pieces = [piece for _, piece in json_stream.members(io.BytesIO(text).read)]
        assert all(piece[:1] + piece[-1:] == b"{}" and piece in text for piece in pieces)
        if not edits:
            sound = saved.timeline()
            members = [sound["common_info"], sound["chips"], *sound["noc_transfers"], *sound["timestep_data"]]
            assert [json.loads(piece) for piece in pieces] == [*members, *sound["zones"]]


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, child in children for place in ((*path, key), *places(child, (*path, key)))]


def with_value(document, place, value):
    holder = document = copy.deepcopy(document)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    return document


@converting
@given(st.sampled_from(places(saved.timeline())), VALUES)
@example(("noc_transfers", 0, "id"), 7)
def test_any_value_anywhere_in_a_timeline_is_read_or_refused(fresh, place, value):
    changed = with_value(saved.timeline(), place, value)
    is_damaged = repr(changed) != repr(saved.timeline())
    with refusable(is_damaged):
        run = open_run(fresh(json.dumps(changed)))
        assert run.npe()["name"].tolist() == ["input"]
        ((links,),) = rows(run, "SELECT count(*) FROM npe_route_links")
        assert links <= 3 if is_damaged else links == 3


@given(st.sampled_from(places(yaml.safe_load(saved.DESCRIPTOR))), VALUES, EDITS)
@example(("arch", 0), "wormhole_b0", [])
def test_a_descriptor_links_only_its_own_chips_or_is_refused(place, value, edits):
    sound = yaml.safe_load(saved.DESCRIPTOR)
    changed = with_value(sound, place, value)
    for text, is_damaged in (
        (yaml.safe_dump(changed), repr(changed) != repr(sound)),
        (edited(saved.DESCRIPTOR.encode(), edits).decode(errors="replace"), bool(edits)),
    ):
        with refusable(is_damaged, ValueError):
            parsed = descriptor.parse(text)
            linked = {port.chip for link in parsed.links for port in link}
            assert linked <= set(parsed.chips) != set()
            assert is_damaged or linked == {0, 1}


@given(st.recursive(CELLS, lambda inner: st.lists(inner) | st.dictionaries(CELLS, inner), max_leaves=8), st.booleans())
def test_yaml_reads_back_as_text(value, is_flow):
    assert documents.parse_yaml(yaml.safe_dump([value, value], default_flow_style=is_flow)) == [value, value]


@given(VALUES)
def test_a_json_number_is_finite_or_unknown(value):
    number = documents.number(value)
    assert number is None or (math.isfinite(number) and number == float(value))


NODES = st.sampled_from([*build.launch("Matmul", build.cb(64), build.allocate(0, 32), build.free(0, 32))])


@given(st.lists(NODES | NODES.flatmap(lambda n: st.builds(with_value, st.just(n), st.sampled_from(places(n)), VALUES))))
def test_a_graph_in_any_order_has_nested_scopes_and_paired_temporaries(nodes):
    graph = captured_graph.Graph(captured_graph._nodes(json.dumps(nodes)))
    closed = [(scope["step"], scope["end_step"]) for scope in graph.scope_rows() if scope["end_step"] is not None]
    assert not any(start < other_start < end < other_end for start, end in closed for other_start, other_end in closed)
    temporaries = [event["kind"] for event in graph.events if event.get("is_temporary")]
    assert temporaries.count("allocate") == temporaries.count("deallocate")


@converting
@given(st.sampled_from(["xl/workbook.xml", "xl/worksheets/sheet1.xml", "xl/styles.xml", "[Content_Types].xml"]), EDITS)
@example("xl/workbook.xml", [])
def test_a_damaged_workbook_is_read_or_refused(fresh, damaged, edits):
    with zipfile.ZipFile(io.BytesIO(saved.workbook([["a", "1"]]))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path := fresh(b""), "w") as book:
        for name, data in parts.items():
            book.writestr(name, edited(data, edits) if name == damaged else data)
    with refusable(bool(edits)):
        sheets = len(workbook.heads(path))
        assert sheets in ((0, 1) if edits else (1,))


NAMES = st.from_regex(r"[a-z][a-z_]{0,5}", fullmatch=True)
TYPES = st.sampled_from(["BIGINT", "VARCHAR[]", "DECIMAL(9, 2)", "STRUCT(a INTEGER, b VARCHAR)[]"])
SENTENCES = st.from_regex(r"[A-Z][a-z;,' ]{0,12}\.", fullmatch=True)


@given(NAMES, st.dictionaries(NAMES, TYPES, min_size=1), SENTENCES, SENTENCES)
def test_the_catalog_reads_back_what_a_file_declares(tmp_path, monkeypatch, name, columns, about_view, about_column):
    declared, column = ",\n".join(f'    "{column}" {kind}' for column, kind in columns.items()), next(iter(columns))
    (tmp_path / "sql").mkdir(exist_ok=True)
    (tmp_path / "sql" / "subject.sql").write_text(
        f"-- {about_view}\nCREATE TABLE _{name} (\n{declared}\n);\n\n"
        f'--: {about_view}\nCREATE VIEW {name} AS\nSELECT\n    "{column}"  --: {about_column}\nFROM _{name};\n'
    )
    monkeypatch.setattr(catalog, "SUBJECTS", [Subject(package=tmp_path)])
    found = catalog.relations.__wrapped__()
    table, view = found[f"_{name}"], found[name]
    assert (table.form, table.columns, table.description) == ("filled", columns, "")
    assert (view.form, view.description, view.column_docs) == ("view", about_view, {column: about_column})
    assert view.body.split() == ["SELECT", f'"{column}"', "FROM", f"_{name}"]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")) | CELLS)
def test_a_literal_is_its_text(text):
    assert duckdb.execute(f"SELECT {catalog.literal(text)}").fetchone() == (text,)
