"""Trying changes on the Buffers page."""

from tests.support import apps
from tests.support.mock_reports import packed
from ttviz_core import library


def test_a_change_goes_into_the_link_and_is_judged():
    library.add_path(packed("dram_oom"))
    app = apps.link("buffers", run="dram_oom", kind="DRAM", what_if="true", try_buffer=2)
    next(button for button in app.button if button.label == "Try it").click()
    apps.rerun(app)
    assert app.query_params["try"] in ("free:2:2", ["free:2:2"])
    assert "The failed request now fits. Whether the rest of the run does, the replay cannot tell." in apps.text(app)
    assert [metric.value for metric in app.metric] == ["800 MiB", "700 MiB"]

    stale = apps.link("buffers", run="dram_oom", kind="DRAM", **{"try": ["free:99", "nonsense"]})
    assert "The replay has no buffer 99" in apps.text(stale)


def test_the_patch_is_offered_and_its_edits_can_be_tried():
    library.add_path(packed("dram_oom"))
    on_l1 = apps.link("buffers", run="dram_oom")
    assert "Download the patch" in [button.label for button in on_l1.get("download_button")]
    app = apps.link("buffers", run="dram_oom", kind="DRAM", try_fix="true")
    assert "+second = ttnn.move(second)" in "".join(code.value for code in app.code)
    assert "The failed request now fits." in apps.text(app)
