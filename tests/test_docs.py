"""The manual stays true: its commands run, its links lead somewhere, and its generated page is current."""

import argparse
import importlib
import inspect
import itertools
import re
import shlex

import pytest

from tests.support import needs
from ttviz_core import Run
from ttviz_core.cli import COMMANDS, parse
from ttviz_core.ui import recording

DOCS = needs.ROOT / "docs"
PAGES = {path.name: path for path in (needs.ROOT / "README.md", *sorted(DOCS.glob("*.md")))}

# What each example must say, or write to the file that it names. The key is how the example starts.
ANSWERS = {
    "demo": "wh_encoder_tidy (modelled timings)",
    "summary decoder_b2+trace --layers": "With 32 layers",
    "summary decoder_b2+trace": "1.54 ms",
    "summary wh_oom": "too fragmented",
    "perf": "EmbeddingsDeviceOperation",
    "memory decoder_b8_oom": "L1 is fragmented",
    "memory --error": "524,288 bytes",
    "fix": "+        ttnn.deallocate(gate)",
    "diff": "7.68 µs",
    "check": "194 µs",
    "sql 'SELECT run": "352256",
    "sql 'SELECT title": "57344",
    "views findings": "`saving_bytes`",
    "export": "ttnn.layer_norm",
}
OUTPUT_FLAGS = ("-o", "--csv", "--patch", "--markdown")
REGRESSED = 3


def text(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(name), re.DOTALL | re.MULTILINE)


def commands(name, language="sh"):
    lines = (line for block in blocks(name, language) for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("ttviz ")]


@pytest.mark.slow
def test_the_examples_run_on_the_demo(cli, tmp_path, monkeypatch, capsys):
    """Those that need the reader's own model are in `bash` blocks, and are only parsed."""
    monkeypatch.chdir(tmp_path)
    pages = ("slow.md", "fit.md", "ci.md", "cli.md")
    assert [commands(name)[0] for name in pages] == [["demo"]] * len(pages)
    for words in dict.fromkeys(tuple(words) for name in pages for words in commands(name)):
        result = cli(*words)
        assert (words, result.status) == (words, REGRESSED if words[0] == "check" else 0), result.err
        answers = [answer for start, answer in ANSWERS.items() if shlex.join(words).startswith(start)]
        assert answers, f"Add what `ttviz {shlex.join(words)}` should say to ANSWERS."
        files = [tmp_path / word for flag, word in itertools.pairwise(words) if flag in OUTPUT_FLAGS]
        said = files[0].read_text(encoding="utf-8") if files else result.out
        assert answers[0] in said, words
    (code,) = blocks("cli.md", "python")
    exec(code, {})
    printed = capsys.readouterr().out
    assert "194 µs" in printed and "7.68 µs" in printed


def test_the_table_of_run_names_real_methods_and_arguments():
    table = text("cli.md").partition("| On a `Run` |")[2]
    calls = [call for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for call in re.findall("`(.*?)`", cell)]
    assert calls
    for call in calls:
        method, *arguments = re.findall(r"\w+", call)
        assert set(arguments) <= set(inspect.signature(getattr(Run, method)).parameters), call


@pytest.mark.parametrize("name", PAGES)
def test_commands_parse_and_links_lead_somewhere(name):
    for command, *words in commands(name) + commands(name, "bash"):
        parser = argparse.ArgumentParser()
        importlib.import_module(f"ttviz_core.cli.{command}_command").configure(parser)
        parse(command, parser, words)
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text(name)):
        target = PAGES[name].parent / file if file else PAGES[name]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_command_setting_and_page_is_documented():
    assert [name for name in COMMANDS if not re.search(rf"`ttviz \[?{name}\b", text("cli.md"))] == []
    settings = set(re.findall(r'"(TTVIZ_\w+)"', (needs.ROOT / "ttviz_core" / "basics" / "settings.py").read_text()))
    assert [name for name in settings if f"`{name}`" not in text("hosting.md")] == []
    assert [name for name in PAGES if f"(docs/{name})" not in text("README.md")] == ["README.md"]


def test_the_views_page_is_current_and_describes_every_column(cli):
    assert cli("views").out == text("sql-views.md"), "Run: ttviz views > docs/sql-views.md"
    views = cli("views", "--json").json()
    assert [part["name"] for view in views for part in (view, *view["columns"]) if not part["description"]] == []


def test_the_app_and_the_manual_give_the_same_recording_commands():
    snippets = [value for name, value in vars(recording).items() if name.endswith(("_COMMANDS", "_CODE"))]
    assert len(snippets) == 8
    assert [snippet for snippet in snippets if snippet not in text("recording.md")] == []
