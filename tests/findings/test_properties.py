"""What must hold for the verdict on every real trace, when it is repeated or damaged."""

import random

import pandas as pd
import pytest

from tests.support import needs
from tests.support.build import rows
from ttviz_core import open_run
from ttviz_core.basics.errors import ReportError

FOLDER = needs.SAMPLES / "perf" / "traces"
TRACES = [*sorted(path.name for path in FOLDER.glob("*.csv*")), "wh_relu_repeats_2024_11/run01.csv"]
JUDGED_COLUMNS = [
    "OP CODE",
    "DEVICE KERNEL DURATION [ns]",
    "OP TO OP LATENCY [ns]",
    "CORE COUNT",
    "MATH FIDELITY",
    "ATTRIBUTES",
    "INPUT_0_MEMORY",
]


def read(path):
    """Indexed by the ids of the ops."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False).rename(columns=str.strip)
    return frame.set_index(frame.index + 2)


def summarise(frame, path):
    frame.to_csv(path, index=False)
    with open_run(path) as run:
        return run.summary().as_json()


def repeated(frame, times):
    """The rows again and again, each time later and with new call counts."""
    copies = [frame.copy() for _ in range(times)]
    for column in {"HOST START TS", "GLOBAL CALL COUNT"} & set(frame):
        values = pd.to_numeric(frame[column], errors="coerce").astype("Int64")
        stride = (values.fillna(0).max() // 1024 + 1) * 1024
        for number, copy in enumerate(copies):
            copy[column] = values + number * stride
    return pd.concat(copies)


def savings(summary):
    return {found["kind"]: found["saving_us"] or 0 for found in summary["findings"] if found["level"] == "saving"}


@pytest.mark.thorough(every=4)
@pytest.mark.slow
@pytest.mark.parametrize("name", TRACES)
def test_repeating_the_pass_changes_neither_its_time_nor_the_findings(name, sample_cache, tmp_path):
    with open_run(FOLDER / name) as run:
        once = run.summary().as_json()
        inside = "launch_position BETWEEN first_position AND last_position AND is_judged"
        ids = [own for (own,) in rows(run, f"SELECT id FROM perf_device_ops, perf_passes WHERE {inside} ORDER BY id")]
    times = random.Random(name).randint(2, 4 if len(ids) < 600 else 2)
    again = summarise(repeated(read(FOLDER / name).loc[ids], times), tmp_path / "again.csv")
    assert not once["is_healthy"]  # The test of damage relies on this.
    time_us = once["figures"].get("device_time_per_pass_us")
    assert again["figures"].get("device_time_per_pass_us") == pytest.approx(time_us)
    assert savings(again) == pytest.approx(savings(once), rel=0.01)
    assert time_us is None or again["figures"]["passes"] == times


@pytest.mark.thorough(every=4)
@pytest.mark.slow
@pytest.mark.parametrize("name", TRACES)
def test_damage_never_makes_a_trace_healthy(name, sample_cache, tmp_path):
    dice, frame = random.Random(name), read(FOLDER / name)
    column = dice.choice([own for own in JUDGED_COLUMNS if own in frame])
    kept = frame.sample(frac=dice.uniform(0.1, 0.6), random_state=dice.randrange(1000)).sort_index()
    for number, damaged in enumerate([frame.assign(**{column: ""}), kept]):
        try:
            verdict = summarise(damaged, tmp_path / f"{number}.csv")["verdict"]
        except ReportError as error:
            assert damaged.empty, error
        else:
            assert "healthy" not in verdict
