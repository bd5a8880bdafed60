"""A file that was saved again gives the clean file's result, or a message that names the cause."""

import csv
import gzip
import json

import pytest
import zstandard

from tests.support import build, saved
from tests.support.build import rows
from tests.support.saved import changed, log_table, ops_table, respelled, text, workbook
from ttviz_core import ReportError, library, open_run
from ttviz_core.ingest import csv_table

KERNEL, CYCLES = "DEVICE KERNEL DURATION [ns]", "time[cycles since reset]"
TABLE_FORMS = {
    "windows": lambda table: text(table, lineterminator="\r\n").encode("utf-8-sig"),
    "unicode text": lambda table: text(table, "\t", lineterminator="\r\n").encode("utf-16"),
    "old mac": lambda table: text(table, lineterminator="\r").rstrip("\r"),
    "german": lambda table: text(respelled(table, ".", ","), ";"),
    "french": lambda table: text(respelled(table, "\u202f", ","), ";"),
    "swiss": lambda table: text(respelled(table, "'", "."), ";"),
    "english": lambda table: text(respelled(table, ",", ".")),
    "decimal commas": lambda table: text(respelled(table, "", ",")),
    "titled": lambda table: "sep=,\n" + text([["My run", ""], [], *table, [], [""] * 5]),
    "quoted": lambda table: text(table, quoting=csv.QUOTE_ALL),
    "padded": lambda table: text([[f" {cell} " for cell in cells] for cells in table]),
    "reordered": lambda table: text([cells[::-1] for cells in table]),
    "retyped header": lambda table: text(
        [[cell.title().replace("_", " ") for cell in cells] if "OP CODE" in cells else cells for cells in table]
    ),
    "gzip": lambda table: gzip.compress(text(table).encode()),
    "workbook": lambda table: workbook([["Notes"], ["OP CODE", "Sum"]], [["My run"], *table]),
}
TEXT_FORMS = {
    "bom": lambda content: content.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda content: content.encode("utf-16"),
    "utf-32": lambda content: content.encode("utf-32"),
    "old mac": lambda content: content.replace("\n", "\r").encode(),
    "gzip of utf-16": lambda content: gzip.compress(content.encode("utf-16-le")),
    "zstd in two frames": lambda content: b"".join(zstandard.compress(p.encode()) for p in (content[:9], content[9:])),
}


@pytest.fixture
def opened(tmp_path):
    def open_content(content):
        (path := tmp_path / "saved.dat").write_bytes(content.encode() if isinstance(content, str) else content)
        return open_run(path)

    return open_content


def ops_of(run):
    return rows(
        run,
        """SELECT op_code, op_type, attributes, fidelity, call_count, program_hash, host_start_ns, kernel_ns,
            latency_ns, noc_util_pct, [t.logical[3:] FOR t IN _case_tensors(tensor_text)] FROM _perf_rows""",
    )


OPS = [
    (
        *("MatmulDeviceOperation", "tt_dnn_device", "{'a': '\"b\"'; 'c': '1'}", "HiFi2", 2048, "77", 2_345_678_901),
        *(20_924, 500, 12.345, [[32, 1024], [1024, 2048], [32, 2048]]),
    ),
    ("UnaryDeviceOperation", "tt_dnn_device", None, None, None, None, 1000, 1_234_567, -1500, 0.5, [[19, 64]]),
    ("(torch) cat", "python_fallback", None, None, None, None, 2_345_679_999, None, None, None, []),
]


def notes_of(run):
    return " ".join(rows(run, "SELECT notes FROM _perf_files")[0][0])


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_a_trace_saved_again(opened, form):
    run = opened(TABLE_FORMS[form](ops_table()))
    assert (ops_of(run), notes_of(run)) == (OPS, "")


@pytest.mark.parametrize("form", TABLE_FORMS)
def test_a_device_log_saved_again(opened, form):
    run = opened(TABLE_FORMS[form](log_table()))
    assert rows(
        run, "SELECT processor, cycle - 216655067781, data, call_count, kind, meta_data FROM device_markers"
    ) == [
        ("BRISC", 218, 264_982, 1024, "TS_DATA", '{"a":"b";"c":1}'),
        *[("BRISC", cycle, 0, 1024, "ZONE_START", None) for cycle in (0, 7)],
        *[("BRISC", cycle, 0, 1024, "ZONE_END", None) for cycle in (1207, 1300)],
    ]
    assert rows(run, "FROM _device_log_facts") == [("wormhole_b0", 1000, 1, [], None)]


def test_the_profilers_own_files_are_never_tidied(opened, monkeypatch):
    monkeypatch.delattr(csv_table, "Tidier")
    assert len(ops_of(opened(text(changed(ops_table(), "NOC UTIL (%)", "64.0", "-"))))) == 3
    log = "\n".join(",".join(cells) for cells in log_table())
    assert rows(opened(log[:-30]), "SELECT count(*) FROM device_markers") == [(4,)]


def test_keywords_in_lower_case_and_units_in_cells(opened):
    table = changed(changed(ops_table(), KERNEL, "20924 ns"), "NOC UTIL (%)", "12.345%")
    table = changed(changed(table, "OP TYPE", "TT_DNN_DEVICE"), "MATH FIDELITY", "hifi2")
    run = opened(text(changed(table, "INPUT_0_DATATYPE", "bfloat16")))
    assert (ops_of(run), rows(run, "SELECT input_0_dtype FROM perf_ops WHERE id = 2")) == (OPS, [("BFLOAT16",)])


@pytest.mark.parametrize("has_types", [True, False])
def test_a_total_and_a_second_header_are_no_ops(opened, has_types):
    header, *body = ops_table()
    total = changed([header, [""] * len(header)], KERNEL, "1255491")[1]
    table = [header, body[0], header, body[1], ["Summe" if has_types else "Total", *total[1:]]]
    run = opened(text(table if has_types else [[cells[0], *cells[2:]] for cells in table]))
    assert rows(run, "SELECT count(*), sum(kernel_ns), (SELECT count(*) FROM _perf_cells) FROM _perf_rows") == [
        (2, 1_255_491, 2)
    ]
    assert "2 rows that the profiler did not write, such as a total or a second header, first in line 3" in notes_of(
        run
    )


@pytest.mark.parametrize(
    ("column", "cell", "field", "value", "words"),
    [
        ("HOST START TS", "1,23457E+11", "host_start_ns", 123_457_000_000, "order of ops may be off"),
        (KERNEL, "2.09E+04", "kernel_ns", 20_900, f"rounded 1 cell of saved.dat, first '2.09E+04' under {KERNEL}"),
        ("PROGRAM HASH", "1.49162E+19", "program_hash", None, "cut the digits of 1 cell"),
        (KERNEL, "#VALUE!", "kernel_ns", None, f"'#VALUE!' under {KERNEL} in line 2"),
        (KERNEL, "20.9 µs", "kernel_ns", None, "text for a number"),
        ("NOC UTIL (%)", "02. Mai", "noc_util_pct", None, "text for a number"),
    ],
)
def test_a_spoiled_cell_is_named(opened, column, cell, field, value, words):
    run = opened(text(changed(ops_table(), column, cell)))
    assert rows(run, f"SELECT {field} FROM _perf_rows LIMIT 1") == [(value,)]
    assert words in " ".join(run.notices())


def test_an_exponent_with_all_its_digits_loses_nothing(opened):
    run = opened(text(changed(changed(ops_table(), KERNEL, "2.0924e4"), "GLOBAL CALL COUNT", "2.048E+03")))
    assert (ops_of(run), notes_of(run)) == (OPS, "")


def test_rounded_times_that_are_shown_in_full(opened, tmp_path):
    entries = [build.row(cells={"HOST START TS": 123_457_000_000 + n // 2 * 10**6}) for n in range(4)]
    assert "rounded HOST START TS" in notes_of(open_run(build.trace(tmp_path / "t.csv", entries)))


def test_a_workbook_keeps_only_15_digits(opened):
    run = opened(workbook(changed(log_table(), "data", str(2**63 + 12345))))
    assert rows(run, "SELECT data FROM device_markers LIMIT 1") == [(None,)]
    assert "cut the digits of 1 cell" in str(run.device_log().facts.doubts[0])


def small(*durations):
    return [["OP CODE", KERNEL], *(["A", duration] for duration in durations)]


@pytest.mark.parametrize(
    ("table", "delimiter", "right"),
    [
        (small("1,234"), ",", 1234),
        (small("1.234", "0.5"), ",", 1.234),
        (small("1,234", "0,5"), ";", 1.234),
        (small("1.234", "0,5"), ";", 1234),
        (small("1,234", "12,34,567"), "\t", 1234),
    ],
)
def test_the_rest_of_the_file_settles_an_ambiguous_number(opened, table, delimiter, right):
    assert rows(opened(text(table, delimiter)), "SELECT kernel_ns FROM _perf_rows LIMIT 1") == [(right,)]


REFUSED = {
    "'1.234' under DEVICE KERNEL DURATION [ns] in line 2, which could be a decimal or 1234": text(small("1.234"), ";"),
    "could be a decimal": text(small("1,234", "0,5", "1,234,567"), "\t"),
    "lost digits in a spreadsheet, such as '2.05E+03' under GLOBAL CALL COUNT": text(
        changed(ops_table(), "GLOBAL CALL COUNT", "2.05E+03")
    ),
    f"'2.16655E+11' under {CYCLES} in line 3": text(changed(log_table(), CYCLES, "2.16655E+11")),
    "its cycles all end in zeros": text(changed(log_table(), CYCLES, *["216655000000"] * 5)),
    "line 3: 3 cells under a header of 2": f"OP CODE,{KERNEL}\nA,5\nB,1,234\n",
    "line 2: the row is longer than 2,000,000 characters, or opens a quote": f'OP CODE,{KERNEL}\n"A,5\nB,6\nC,7\n',
    f"two columns named {KERNEL}": f"OP CODE,{KERNEL},{KERNEL}\nA,5,0.005\n",
    "has no zone name column": text([cells[:8] + cells[9:] for cells in log_table()]),
    "cut short": zstandard.compress(text(small(*map(str, range(40_000)))).encode())[:-9],
    "2 sheets with the column OP CODE": workbook(small("1"), small("2")),
    "no sheet with an OP CODE": workbook([["name", "age"]]),
    "is damaged": workbook(small("1")).replace(b"xl/worksheets/sheet1.xml", b"xl/worksheets/other1.xml", 1),
    "Save its sheet as CSV or plain .xlsx": b"\xd0\xcf\x11\xe0" + bytes(600),
    "code fence before its JSON": f"```json\n{json.dumps(saved.timeline())}\n```",
    "text outside its JSON": json.dumps(saved.timeline()) + "\nSent from my phone",
    "under common_info that cannot be read": json.dumps(saved.timeline()).replace("1.5}", "1,5}"),
    "a link has no demand": json.dumps(saved.timeline()).replace("15.5", "NaN"),
    "a timestep has no start or end": json.dumps(saved.timeline()).replace('"end_cycle": 32', '"End": 32'),
    "line 2, column 1 (a tab; indent with spaces)": saved.DESCRIPTOR.replace("  ", "\t"),
    "a key is repeated": saved.DESCRIPTOR * 2,
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_cannot_be_read_rightly_is_refused(tmp_path, words):
    content = REFUSED[words]
    (path := tmp_path / "saved.dat").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ReportError) as refusal:
        library.add_path(path)
    assert words in str(refusal.value)
    assert "saved.dat" in str(refusal.value)


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_json_and_yaml_saved_again(tmp_path, form):
    build.memory_report(tmp_path / "run", [build.op()])
    (tmp_path / "run" / "npe_viz").mkdir()
    contents = {
        "config.json": json.dumps({"report_name": "bért"}, indent=1, ensure_ascii=False),
        "cluster_descriptor.yaml": saved.DESCRIPTOR.replace("0: ", "0:\N{NO-BREAK SPACE}"),
        "npe_viz/A.JSON": json.dumps(saved.timeline(), indent=1, ensure_ascii=False).replace("1.5", '"1.5"'),
        "npe_viz/manifest.json": '[\n{"file": "A.JSON", "global_call_count": 3072.0}\n]',
    }
    for name, content in contents.items():
        (tmp_path / "run" / name).write_bytes(TEXT_FORMS[form](content))
    query = """SELECT c.value, m.chips, m.notes, f.call_count, f.notes AS doubts, dram_bw_util, zone_path, demand
        FROM _config c, _memory_facts m, _npe_files f, _npe_info, _npe_transfers, _npe_demand"""
    assert rows(open_run(tmp_path / "run"), query) == [("bért", 2, [], 3072, [], 1.5, "é", 15.5)]


def test_a_side_file_that_cannot_be_read_is_named(tmp_path):
    folder = build.memory_report(tmp_path / "run", [build.op()])
    (folder / "config.json").write_text('{"report_name": "bert",\n}')
    (folder / "a.json").write_text(json.dumps(saved.timeline()))
    (folder / "manifest.json").write_text('[{"file": "a.json", "global_call_count": "n/a"}]')
    run = open_run(folder)
    assert run.notices()[0].startswith("config.json was left out: it is not valid JSON at line ")
    assert "manifest.json lacks a call count" in str(run.timeline_summary().doubts()[0])
