"""A seeded walk over pages, runs, filters and Back. `TTVIZ_WALK_CLICKS=200` takes a long one."""

import os
import random
import re
from collections import Counter

import pytest
from playwright.sync_api import TimeoutError as BrowserTimeout

from tests.support import apps, build, needs, warm_demo
from ttviz_core import demo, library

CLICKS = int(os.environ.get("TTVIZ_WALK_CLICKS", "6"))
SEED = int(os.environ.get("TTVIZ_WALK_SEED", "3"))
MAIN = '[data-testid="stMain"]'
DIALOG = '[role="dialog"]:has([data-testid="stElementContainer"])'
# These pages change the library or reach other machines, so the walk only looks at them.
ONLY_SEEN = re.compile(r"/(reports|remote)")


def fill_library(folder):
    warm_demo.install()
    model = [build.row("LayerNorm", 6000), build.matmul(32, 64, 64, 30_000), build.row("Tilize", 9000, gap=40_000)]
    marked = [build.host_op(), build.signpost("start"), *model * 3, build.signpost("stop")]
    hosts = [build.op(rank=0), build.op("ttnn.relu", rank=0), build.op("ttnn.exp", rank=1), build.op(rank=1)]
    library.add_path(build.trace(folder / "marked.csv", marked))
    library.add_path(build.trace(folder / "short.csv", model[:2]))
    library.add_path(build.memory_report(folder / "two hosts", hosts))
    library.add_path(build.timeline(folder / "noc.json"))
    if CLICKS > 50:
        library.add_path(needs.samples() / "perf/traces/wh_segformer_2025_02.csv")
        library.add_path(needs.samples() / "perf/traces/bh_8xp150_deepseek_mla.csv")
        library.add_path(needs.memory_sample("two_ranks_merged"))


def click_any(page, selector, dice):
    found = page.locator(selector).filter(visible=True)
    if count := found.count():
        found.nth(dice.randrange(count)).click(timeout=5000)
    return bool(count)


def pick(page, selector, dice):
    if not click_any(page, f'{selector} [role="combobox"]', dice):
        return False
    page.wait_for_timeout(200)
    is_picked = click_any(page, '[role="option"]', dice)
    # Escape would close a list that stays open, but it also empties one that has closed.
    page.locator(f"{MAIN} h1").first.click(force=True)
    return is_picked


def set_filter(page, dice):
    if not click_any(page, f'{MAIN} [data-testid="stPopoverButton"]', dice):
        return False
    page.wait_for_timeout(300)
    body = '[data-testid="stPopoverBody"]'
    is_set = pick(page, body, dice) if dice.random() < 0.7 else click_any(page, f"{body} label:has(input)", dice)
    page.locator(f"{MAIN} h1").first.click(force=True)
    return is_set


def open_row(page, dice):
    tables = page.locator(f'{MAIN} [data-testid="stDataFrame"]').filter(visible=True)
    if count := tables.count():
        position = {"x": dice.randrange(60, 300), "y": dice.choice([18, 50])}
        tables.nth(dice.randrange(count)).click(position=position, delay=50, timeout=5000)
    return bool(count)


def back(page, _):
    if can_go := page.evaluate("navigation.currentEntry.index > 0"):
        page.go_back()
    return can_go


ANYWHERE = {
    "page": lambda page, dice: click_any(page, ".st-key-menu a", dice),
    "run": lambda page, dice: pick(page, '[data-testid="stSidebar"]', dice),
    "back": back,
}
ON_THE_PAGE = {
    "link": lambda page, dice: click_any(page, f'{MAIN} [data-testid="stPageLink"] a', dice),
    "option": lambda page, dice: click_any(page, f'{MAIN} [data-testid="stButtonGroup"] button', dice),
    "tab": lambda page, dice: click_any(page, f'{MAIN} [role="tab"]', dice),
    "list": lambda page, dice: pick(page, MAIN, dice),
    "filter": set_filter,
    "row": open_row,
}


def step(page, dice):
    """Makes one move, and returns its name."""
    while True:
        moves = ANYWHERE if ONLY_SEEN.search(page.url) or dice.random() < 0.2 else ON_THE_PAGE
        if page.locator(DIALOG).count():
            moves = {"back": back, "close": lambda page, _: page.keyboard.press("Escape") or True}
        name = dice.choice(list(moves))
        try:
            if moves[name](page, dice):
                return name
        except BrowserTimeout:
            page.keyboard.press("Escape")  # It lay under something else.


def headlines(page):
    apps.settle(page)
    assert page.get_by_test_id("stException").all_inner_texts() == [], page.url
    return page.locator(f"{MAIN} :is(h1, h2, h4, [data-testid=stMetric]), {DIALOG} h2").all_inner_texts()


def headlines_of_both(page, other):
    """A browser draws some kinds of element only once it has fetched their code, so a difference may yet go."""
    for _ in range(5):
        linked, seen = headlines(other), headlines(page)
        if linked == seen:
            break
    return seen, linked


@pytest.mark.slow
def test_every_stop_of_a_walk_is_what_its_address_shows(tmp_path):
    fill_library(tmp_path)
    dice, moves, addresses = random.Random(SEED), [], set()
    with apps.chromium() as browser, apps.server() as url:
        page = apps.tab(browser, f"{url}/performance?memory={demo.MEMORY}&perf={demo.TRACE}")
        other = apps.tab(browser, url)
        apps.settle(page)
        for _ in range(CLICKS):
            moves.append(step(page, dice))
            apps.settle(page)
            other.goto(page.url)
            seen, linked = headlines_of_both(page, other)
            assert seen and linked == seen, f"{page.url} after {moves[-5:]}"
            addresses.add(page.url)
    assert len(addresses) > CLICKS / 4, Counter(moves)
