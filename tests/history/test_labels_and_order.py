"""The order of a series, its net change, and labelling on the page."""

import pytest

from tests.support import apps, build
from ttviz_core import Run, library
from ttviz_core.library import series


def add(folder, name, microseconds, **labels):
    path = build.trace(folder / f"{name}.csv", [build.row(ns=1000 * microseconds)])
    return series.label(library.add_path(path).reports, **labels)


def press(app, label):
    next(button for button in app.button if button.label == label).click()
    return apps.rerun(app)


def labels(name):
    return {key: value for key, value in library.require_run(name).labels.items() if key != "date"}


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (
            1187,
            "Device time rose 19 % overall, from 1.00 ms to 1.19 ms. In its largest step it rose 23 % at run 4 (b4), "
            "mostly in UnaryDeviceOperation. Most recently it fell 3.5 % at run 7 (b7).",
        ),
        (1000, "Device time is back where it began, at 1.00 ms. In its largest step it rose 23 % at run 4 (b4)"),
    ],
)
def test_the_history_leads_with_the_net_change(tmp_path, cli, last, expected):
    for number, time in enumerate([1000] * 3 + [1230] * 3 + [last] * 2, 1):
        add(tmp_path, f"b{number}", time, series="s", date=f"2025-01-0{number}")
    assert cli("history").out.startswith(f"s: {expected}")


def test_the_order_is_shown_and_can_be_changed_and_restored(tmp_path, cli):
    for day, (name, time) in enumerate((("build10", 1100), ("build11", 1100), ("build8", 1000), ("build9", 1000)), 1):
        add(tmp_path, name, time, series="s", date=f"2025-01-0{day}")
    app = apps.link("history")
    assert "Runs are ordered by the dates given." in apps.text(app)
    text = apps.text(press(app, "By their names"))
    assert "Runs are ordered by their names." in text and "Device time rose 10 % at run 3 (build10)" in text
    assert "cannot all be ordered by when they were recorded" in cli("history", "s", "--order", "recorded").err
    assert "Device time fell" in cli("history", "s", "--order", "labels").out
    assert [run.run_name for run in Run([]).series("s").runs] == ["build10", "build11", "build8", "build9"]


def test_labelling_one_run_leaves_the_one_before_alone(tmp_path):
    for name in "ab":
        add(tmp_path, name, 1000)
    app = apps.link("history")
    for name in "ab":
        assert app.multiselect[0].value == []
        apps.rerun(app.multiselect[0].select(name).run())
        fields = {field.label: field for field in app.text_input}
        fields["Series name"].set_value("s")
        fields["Commit"].set_value(f"commit {name}")
        press(app, "Save labels")
    assert [labels(name) for name in "ab"] == [{"series": "s", "commit": f"commit {name}"} for name in "ab"]


def test_moving_or_erasing_labels_asks_first(tmp_path):
    add(tmp_path, "a", 1000, series="s", commit="c1")
    app = apps.link("history", label="a")
    assert "a: its series s is erased, its commit c1 is erased." in apps.text(press(app, "Take out of series"))
    press(app, "Keep them")
    next(field for field in app.text_input if field.label == "Series name").set_value("t")
    assert "a: its series s becomes t." in apps.text(press(app, "Save labels"))
    assert labels("a") == {"series": "s", "commit": "c1"}
    press(app, "Replace the labels")
    assert labels("a") == {"series": "t", "commit": "c1"}
