"""The graph as a browser draws it, in a window of 1280 × 800."""

import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.support import apps, needs
from tests.support.mock_reports import packed
from ttviz_core import library

_LABELS = """texts => texts.map(text => {
    const {left, right, top, bottom} = text.getBoundingClientRect();
    return {text: text.textContent, left, right, top, bottom};
})"""
# The boxes of two lines of one node touch, though their letters do not.
_SLACK = 2


def assert_readable(page):
    page.locator(".scene .node").first.wait_for()
    apps.settle(page)
    labels = page.locator(".scene text").evaluate_all(_LABELS)
    assert min(label["bottom"] - label["top"] for label in labels) >= 10
    assert [(one["text"], other["text"]) for one, other in combinations(labels, 2) if overlap(one, other)] == []


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    return across > 0 and down > _SLACK


def box(page, title):
    return page.locator(".scene").get_by_role("button", name=title, exact=True)


@pytest.mark.slow
def test_boxes_open_and_close_and_details_lead_back_into_the_graph():
    library.add_path(packed("decoder_b2"))
    with apps.chromium() as browser, apps.server() as url:
        page = apps.tab(browser, f"{url}/graph?run=decoder_b2")
        assert_readable(page)
        box(page, "attn").click()
        expect(page).to_have_url(re.compile(r"open=layers%5B0%5D\.attn"))
        expect(box(page, "wqkv: linear")).to_be_in_viewport()
        assert_readable(page)

        box(page, "wqkv: linear").click()
        expect(page.get_by_role("heading", name="ttnn.linear")).to_be_visible()
        page.get_by_role("link", name="Show in the graph").click()
        expect(page.locator(".node.found")).to_contain_text("wqkv: linear")
        expect(page.locator(".node.found")).to_be_in_viewport(ratio=1)

        apps.settle(page)
        box(page, "attn").click()
        expect(box(page, "attn")).to_have_attribute("aria-expanded", "false")
        expect(page).not_to_have_url(re.compile("around="))


@pytest.mark.slow
def test_no_label_overlaps_another_in_large_models(sample_cache):
    searches = {"xla_llm": "layer[0].attention", "wh_encoder_32_layers": "blocks[17].attention"}
    with apps.chromium() as browser, apps.server() as url:
        for name, module in searches.items():
            (report,) = library.add_path(needs.memory_sample(name)).reports
            page = apps.tab(browser, f"{url}/graph?memory={report.name}")
            page.set_default_timeout(90_000)
            assert_readable(page)
            page.get_by_role("textbox", name="Search").fill(module)
            page.keyboard.press("Enter")
            expect(page.locator(".frame.found")).to_be_in_viewport()
            assert_readable(page)
