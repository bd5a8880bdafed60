"""`ttviz fix` on captures of the real ttnn, and the patch that it writes."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support import mock_device, needs
from tests.support.mock_reports import packed, unpacked
from ttviz_core import open_run
from ttviz_core.memory.fixing import patch
from ttviz_core.memory.fixing.sites import Site


def apply(text, folder):
    subprocess.run([needs.program("patch"), "-p1", "--fuzz=0"], input=text, cwd=folder, check=True, capture_output=True)


def test_a_failed_run_gets_the_fewest_frees_in_the_function_that_owns_each(tmp_path, cli, monkeypatch):
    model = mock_device.copy_models(tmp_path / "model") / "decoder.py"
    saved = model.read_bytes().replace(b"\n", b"\r\n")
    model.write_bytes(saved)
    monkeypatch.chdir(model.parent)
    paths = [packed("decoder_b8_oom")]
    found = cli("fix", *paths, "--patch", "fix.patch", "--json").json()
    assert [(edit["file"], edit["line"], edit["text"], len(edit["buffer_ids"])) for edit in found["edits"]] == [
        ("decoder.py", 62, "ttnn.deallocate(gate)", 3),
        ("decoder.py", 63, "ttnn.deallocate(act)", 3),
        ("decoder.py", 63, "ttnn.deallocate(up)", 3),
    ]
    assert (found["runs_to_end"], found["folder"]) == (True, "/home/user/model")
    assert found["peak_bytes_after"] < 1_393_312 < found["peak_bytes"]
    assert cli("fix", *paths, "--patch", model).status == 1
    assert model.read_bytes() == saved
    apply((model.parent / "fix.patch").read_bytes(), model.parent)
    assert b"gate.memory_config())\r\n        ttnn.deallocate(gate)\r\n" in model.read_bytes()
    assert "decoder.py is not as it was" in cli("fix", *paths).err
    assert "`ttviz fix` writes a patch of 3 lines" in cli("memory", *paths).out


def test_without_a_dry_capture_every_free_is_taken_and_nothing_is_promised():
    with open_run(packed("decoder_b6_clash")) as run:
        fix = run.fix()
    texts = {edit.text for edit in fix.edits}
    # `xs` and `mixed` go through conversions, which for another shape would return their input.
    assert texts >= {"ttnn.deallocate(qkv)", "ttnn.deallocate(a)", "del xs", "del mixed"}
    assert not any("cache" in text or text.endswith(("(x)", " x")) for text in texts)
    assert (fix.runs_to_end, fix.is_lower_bound) == (None, True)
    assert "cannot be sure" in fix.sentence()


@pytest.mark.slow
def test_a_lack_of_l1_in_unknown_words_gets_every_free_and_no_promise(tmp_path):
    refusal = "LayerNorm streaming circular buffers require 112640 bytes, but only 109592 bytes are available"
    with closing(sqlite3.connect(unpacked("decoder_b8_oom", tmp_path / "run") / "db.sqlite")) as database, database:
        database.execute("UPDATE errors SET error_message = ?", [refusal])
    with open_run(tmp_path / "run") as run:
        fix = run.fix()
    assert {edit.text for edit in fix.edits} >= {"ttnn.deallocate(qkv)", "ttnn.deallocate(up)"}
    assert fix.sentence().endswith("cannot tell whether that cures the run's failure.")


def test_a_buffer_with_views_goes_with_its_last_name_and_what_is_kept_stays():
    with open_run(packed("plain_functions")) as run:
        fix = run.fix()
        advice = {tensor.name.split()[0]: tensor.advice for tensor in run.memory_account().late_tensors}
    texts = {edit.text for edit in fix.edits}
    assert texts >= {"del gated", "del folded", "del same", "del left", "del right", "tt.deallocate(extra)"}
    assert {edit.function for edit in fix.edits} <= {"mixer", "network"}
    assert not any(name in text for text in texts for name in ("wide", "tap", "total"))
    assert advice["gated"].count("del ") == 3 and "unless later code needs it" in advice["wide"]


def test_a_buffer_of_unknown_role_is_moved_and_without_source_there_are_only_words(tmp_path):
    with open_run(packed("dram_oom")) as run:
        assert [(edit.line, edit.text) for edit in run.fix().edits] == [(7, "second = ttnn.move(second)")]
    with closing(sqlite3.connect(unpacked("dram_oom", tmp_path / "bare") / "db.sqlite")) as database, database:
        database.execute("DELETE FROM source_files")
    with open_run(tmp_path / "bare") as run:
        fix = run.fix()
    assert (fix.edits, fix.patch, fix.peak_bytes_after) == ([], "", fix.peak_bytes)
    assert fix.advice[0].startswith("Free or move 1 buffer") and fix.doubts[0].kind == "no_source"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_patch_keeps_the_habits_of_the_file(tmp_path, ending):
    before = "\ufeffdef f(a):\n\tb = g(a)  # é\x0c\n\th()\n\tfree(a)\n\tif b:\n\t\tc = g(b)".replace("\n", ending)
    after = "\ufeffdef f(a):\n\tb = g(a)  # é\x0c\n\tfree(a)\n\th()\n\tif b:\n\t\tc = g(b)\n\t\tdel c\n\tdel b"
    sites = [
        Site("", 6, "\t", "del", "b", "del b", "f", None),
        Site("", 6, "\t\t", "del", "c", "del c", "f", None),
        Site("", 2, "\t", "deallocate", "a", "free(a)", "f", 4),
    ]
    (tmp_path / "my net").mkdir()
    (file := tmp_path / "my net" / "f.py").write_bytes(before.encode())
    apply(patch.diff("my net/f.py", before, patch.edited(before, sites)).encode(), tmp_path)
    assert file.read_bytes().decode() == after.replace("\n", ending)


def test_the_folder_of_a_report_that_does_not_name_it():
    def frames(*paths):
        return ["".join(f'  File "{path}", line 1, in f\n' for path in paths)]

    library = "/env/lib/python3.10/site-packages/ttnn/__init__.py"
    assert patch.likely_folder({"/w/net/a.py": "", library: ""}, frames("/w/net/a.py", "/w/run.py")) == "/w"
    assert patch.likely_folder({"/w/tools/run.py": ""}, frames("./tools/run.py")) == "/w"
    assert patch.likely_folder({"/w/models/x/a.py": "from models.x.b import f"}, frames("/w/models/x/b.py")) == "/w"
    assert patch.holding("/w/tests", ["/w/net/a.py"]) == "/w"


def recorded(folder, name, script, **variables):
    done = mock_device.record("--out", name, "--", "python", script, cwd=folder, **variables)
    return done.returncode, folder / name


@pytest.mark.slow
def test_the_decoder_that_ran_out_of_memory_runs_once_it_is_patched(tmp_path, cli):
    folder = mock_device.copy_models(tmp_path / "model")
    status, report = recorded(folder, "failed", "run_decoder.py", BATCH=8)
    assert status != 0
    assert "should reach its end" in cli("fix", report, "--patch", tmp_path / "fix.patch").out
    apply((tmp_path / "fix.patch").read_bytes(), folder)
    assert mock_device.run("python", "run_decoder.py", cwd=folder, BATCH=8).returncode == 0


@pytest.mark.slow
def test_the_patched_decoder_has_the_predicted_peak(tmp_path):
    folder = mock_device.copy_models(tmp_path / "model")
    with open_run(packed("decoder_b2"), packed("decoder_b2_dry")) as run:
        fix = run.fix()
    apply(fix.patch.encode(), folder)
    status, report = recorded(folder, "patched", "run_decoder.py", BATCH=2)
    with open_run(report) as run:
        assert (status, run.memory_use().peaks["L1"].peak_bytes) == (0, fix.peak_bytes_after)
        assert run.fix().edits == []
    assert fix.peak_bytes == 509_952 > fix.peak_bytes_after
