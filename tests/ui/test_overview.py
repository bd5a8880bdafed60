"""Overview's first screen, in a browser."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support import apps, warm_demo
from ttviz_core import demo


@pytest.mark.slow
def test_the_answer_fits_the_window_and_a_saving_is_one_click_from_its_ops():
    address = urlencode({"run": warm_demo.install()[demo.MEMORY].name})
    with apps.chromium() as browser, apps.server() as url:
        page = apps.tab(browser, f"{url}/?{address}")
        expect(page.locator(".st-key-answer h4")).to_contain_text("Fix first: matrix multiplications")
        expect(page.locator(".overview")).to_be_in_viewport(ratio=1)
        expect(page.locator(".overview .area")).to_have_count(2)
        page.locator(".overview .saving").filter(has_text="sharding conversions").click()
        page.wait_for_url("**/performance?*q=shard*")
        expect(page.get_by_test_id("stDataFrame").first).to_be_attached()
