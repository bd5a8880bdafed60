"""The first page, the Reports page, and what `ttviz app` opens."""

import pytest

from tests.library.test_runs import DESCRIPTOR, memory, trace
from tests.support import apps, build
from ttviz_core import library
from ttviz_core.basics import settings
from ttviz_core.ui import launcher

ERROR = (
    "Out of Memory: Not enough space to allocate 33554432 B L1 buffer across 64 banks,\n"
    "where each bank needs to store 524288 B"
)


def press(app, label):
    next(button for button in app.button if button.label.replace("\\", "") == label).click()
    return apps.rerun(app)


def drop(*files, **parameters):
    app = apps.link("overview", **parameters)
    app.file_uploader[0].set_value([(name, data, "application/octet-stream") for name, data in files])
    return apps.rerun(app)


def typed(text, button="Go"):
    app = apps.link("overview")
    app.text_area[0].set_value(str(text))
    return press(app, button)


def address(app):
    return {name: value[0] if isinstance(value, list) else value for name, value in app.query_params.items()}


def held():
    return {run.name: [report.name for report in run.reports] for run in library.runs()}


def test_a_dropped_trace_opens_and_is_not_added_twice(tmp_path):
    file = ("ops.csv", trace(tmp_path / "t.csv").read_bytes())
    for sentence in ("Added ops.csv as the run ops.", "ops.csv is already here, in the run ops."):
        app = drop(file)
        assert (app.title[0].value, address(app)) == ("Overview", {"run": "ops"})
        assert app.toast[0].value.replace("\\", "") == sentence
    assert "Matmul" in apps.link("performance", run="ops").dataframe[0].value.to_csv()


def test_the_first_descriptor_reaches_the_address():
    assert address(drop(("t3k.yaml", DESCRIPTOR))) == {"run": "t3k"}


def test_each_bad_file_is_named_when_nothing_is_added(tmp_path):
    cut = (memory(tmp_path / "m") / "db.sqlite").read_bytes()[:5000]
    app = drop(("empty.csv", b""), ("mine.sqlite", cut), ("notes.txt", b"hello"))
    said = "\n".join(element.value for element in (*app.error, *app.warning)).replace("\\", "")
    assert [name for name in ("empty.csv", "mine.sqlite", "notes.txt") if name not in said] == []
    assert ("received" in said, held()) == (False, {})


def test_what_is_added_opens_without_the_run_that_was_open(tmp_path):
    library.add_path(memory(tmp_path / "before"))
    app = apps.link("reports", run="before")
    app.text_input(key="path_to_open").set_value(str(trace(tmp_path / "mine.csv")))
    assert address(press(app, "Open")) == {"run": "mine"}


@pytest.mark.slow
def test_the_box_takes_paths_or_an_error(tmp_path):
    assert "512 KiB" in apps.text(typed(ERROR))
    assert "holds no TT-NN memory error" in apps.text(typed("it crashed " * 900))
    for mistyped in (tmp_path / "no such folder", "x" * 5000, "~nobody_at_all/run", "a\0b"):
        assert "Nothing was added" in apps.text(typed(mistyped))
    paths = f'"{memory(tmp_path / "my bert")}"\n{trace(tmp_path / "t.csv")}'
    assert address(typed(paths)) == {"run": "my bert+trace"}


def test_the_servers_files_are_offered_only_on_ones_own_machine(tmp_path, monkeypatch):
    folder = memory(tmp_path / "generated" / "ttnn" / "reports" / "bert")
    monkeypatch.setenv("TT_METAL_HOME", str(tmp_path))
    monkeypatch.setenv("TTVIZ_SHARED", "1")
    app = typed(folder, "Explain")
    assert ("bert" in [button.label for button in app.button], held()) == (False, {})
    monkeypatch.delenv("TTVIZ_SHARED")
    assert address(press(apps.link("overview"), "bert")) == {"run": "bert"}


def test_attach_rename_detach_and_delete(tmp_path):
    for path in (memory(tmp_path / "bert"), trace(tmp_path / "timed.csv")):
        library.add_path(path)
    app = apps.link("reports", run="bert", edit="bert")
    next(box for box in app.selectbox if box.label == "Attach a report").set_value("timed (Performance report)")
    press(app, "Attach")
    assert held() == {"bert": ["bert", "timed"]}
    for name in (" ", "base"):
        next(box for box in app.text_input if box.label == "Name of the run").set_value(name)
        assert ("A run needs a name" in apps.text(press(app, "Rename"))) == (name == " ")
    assert address(app) == {"run": "base", "edit": "base"}
    press(app, "Detach")
    assert held() == {"base": ["timed"], "bert": ["bert"]}
    press(app, "Delete 1 report")
    assert (held(), address(app), (tmp_path / "timed.csv").exists()) == ({"bert": ["bert"]}, {}, True)


def test_only_the_runs_that_a_search_finds_are_deleted_together(tmp_path):
    library.add_paths(trace(tmp_path / f"{name}.csv") for name in ("old1", "old2", "new"))
    press(apps.link("reports", run_text="OLD"), "Delete 2 reports")
    assert list(held()) == ["new"]


def test_a_shared_folders_report_can_be_neither_changed_nor_attached(tmp_path, monkeypatch):
    monkeypatch.setenv("TTVIZ_FOLDERS", str(trace(tmp_path / "team" / "theirs.csv").parent))
    library.add_path(memory(tmp_path / "mine"))
    offered = {
        name: {button.label for button in apps.link("reports", edit=name).button} - {"Open", "Edit", "Details"}
        for name in ("theirs", "mine")
    }
    assert offered == {"theirs": set(), "mine": {"Rename", "Delete 1 report"}}


@pytest.mark.thorough(every=3)
@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "names"),
    [(["bert"], ["bert", "timed"]), (["both"], ["bert", "timed"]), (["apart/m", "apart/t.csv"], ["m", "t"])],
)
def test_the_app_command_opens_what_it_is_given(tmp_path, cli, monkeypatch, words, names):
    assert sorted(launched(tmp_path, cli, monkeypatch, words)) == names


def test_the_app_command_opens_one_run_of_a_folder_with_several(tmp_path, cli, monkeypatch):
    assert launched(tmp_path, cli, monkeypatch, ["apart"]) in (["m"], ["t"])


def launched(folder, cli, monkeypatch, words):
    monkeypatch.chdir(folder)
    monkeypatch.setenv(settings.DEFAULT_REPORTS, "")
    monkeypatch.setattr(launcher, "launch", lambda **_: None)
    trace(memory(folder / "bert") / "timed.csv")
    library.rename_run(library.add_path(folder / "bert").runs[0], "both")
    memory(folder / "apart" / "m")
    build.trace(folder / "apart" / "t.csv", [build.row("Other")])
    assert cli("app", *words).status == 0
    return settings.default_reports()
