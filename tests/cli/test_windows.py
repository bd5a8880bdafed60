"""The commands that judge a pass take a window in its place."""

import pytest

from tests.support.build import row, signpost, trace


def model(folder, name, prefill_us, decode_us):
    prefill = [signpost("prefill"), row("Untilize", 1000 * prefill_us), row("Softmax", 20_000)]
    return trace(folder / f"{name}.csv", [*prefill, signpost("decode"), row("LayerNorm", 1000 * decode_us)])


PREFILL = ("--start-signpost", "prefill", "--end-signpost", "decode")


def test_every_judging_command_follows_the_window(tmp_path, cli):
    old, new = model(tmp_path, "old", 100, 7), model(tmp_path, "new", 200, 7)
    summary = cli("summary", new, *PREFILL, "--json").json()
    assert summary["figures"]["device_time_us"] == summary["figures"]["device_time_per_pass_us"] == 220
    assert "layout_conversions" in [finding["kind"] for finding in summary["findings"]]
    assert cli("diff", old, new, *PREFILL, "--json").json()["device_time_delta_us"] == 100
    assert cli("check", new, "--baseline", old, *PREFILL).status == 3
    assert cli("check", new, "--baseline", old).status == 0
    assert cli("export", new, *PREFILL, "-o", tmp_path / "r.md").status == 0
    assert "after 'prefill' and before 'decode'" in (tmp_path / "r.md").read_text().replace("\\", "")
    assert cli("diff", old, new, "--ignore-signposts", "--id-range", "4-6", "--json").json()["totals"]["after_us"] == 27


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (("--signpost", "warm"), "Choose from its signposts: prefill"),
        (("--iteration", "5"), "has no iteration 5"),
        (("--id-range", "90-"), "has no op with these IDs"),
    ],
)
def test_a_window_that_a_run_lacks_is_refused(tmp_path, cli, flags, advice):
    result = cli("summary", model(tmp_path, "old", 100, 7), *flags)
    assert (result.status, advice in result.err, "old" in result.err) == (1, True, True)
