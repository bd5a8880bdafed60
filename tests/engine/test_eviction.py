"""The cache stays within its limit, at a cost that grows only with what is added."""

from unittest import mock

import pytest

from ttviz_core.engine import cache, copies, eviction

TABLE_BYTES = 10_000


def convert(number):
    target = cache.root() / f"run-{number}" / "table.parquet"
    cache.ensure_published(
        [target], lambda scratch: (scratch / target.name).write_bytes(bytes(TABLE_BYTES)), failure=""
    )
    eviction.evict(keep=[target.parent])


def limit_to(monkeypatch, tables):
    monkeypatch.setenv("TTVIZ_MAX_CACHE_GB", str(tables * TABLE_BYTES / (1 << 30)))


def test_ten_times_the_runs_measure_at_most_twelve_times_the_folders(monkeypatch):
    monkeypatch.setattr(cache, "size_of", measure := mock.Mock(wraps=cache.size_of))
    counts = []
    for number in range(300):
        convert(number)
        counts.append(measure.call_count)
    assert counts[299] <= 12 * counts[29]


def test_a_full_cache_keeps_its_limit_and_is_not_measured_for_each_run(monkeypatch):
    limit_to(monkeypatch, 50)
    monkeypatch.setattr(eviction, "_shrink", shrink := mock.Mock(wraps=eviction._shrink))
    for number in range(100):
        convert(number)
        assert len(list(cache.root().iterdir())) <= 50
    assert shrink.call_count <= 12


def test_unpacked_copies_count(tmp_path, monkeypatch):
    limit_to(monkeypatch, 5)
    convert(0)
    copy = copies.kept(tmp_path, "unpacked", lambda folder: (folder / "big").write_bytes(bytes(6 * TABLE_BYTES)))
    convert(1)
    assert not copy.exists()


@pytest.mark.parametrize("total", [b"", b"\xff", b"0 1.0"], ids=["empty", "damaged", "old"])
def test_a_total_that_cannot_be_trusted_is_measured_again(home, monkeypatch, total):
    for number in range(6):
        convert(number)
    (home / "cache.size").write_bytes(total)
    limit_to(monkeypatch, 3)
    convert(6)
    assert len(list(cache.root().iterdir())) == 2
