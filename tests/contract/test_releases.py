"""Whatever a release offered to other programs is still offered. Lines may be added, and never taken away."""

from pathlib import Path

import pytest

from tests.contract import surface


@pytest.mark.slow
def test_names_flags_json_keys_and_views_of_every_release_remain(tmp_path):
    released = {line for file in Path(__file__).parent.glob("release_*.txt") for line in file.read_text().splitlines()}
    assert len(released) > 1000
    assert sorted(released - surface.lines(tmp_path)) == []
