"""A pytest plugin that gives each test, with its fixtures' set-up and teardown, a capture of its own."""

from __future__ import annotations

import json
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
import ttviz_recorder

_IS_REPEAT = ttviz_recorder.MODE != "normal"


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    """In a dry pass values mean nothing, so failures must not stop it, or replace the results of the normal one."""
    if _IS_REPEAT:
        vars(config.option).update(maxfail=0, xmlpath=None, usepdb=False, stepwise=False)


def pytest_sessionstart(session: Any) -> None:
    if _IS_REPEAT and getattr(session.config, "cache", None):
        session.config.cache.set = lambda *_: None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    if _IS_REPEAT:
        wanted = set(json.loads(Path(ttviz_recorder.FOLDER, "tests").read_text()))
        items[:] = [item for item in items if item.nodeid in wanted]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Generator[None, Any, None]:
    ttviz_recorder.tell("test", test=item.nodeid)
    ttviz_recorder.enter_test(item.nodeid)
    outcome = yield
    ttviz_recorder.enter_test(None, outcome.excinfo and outcome.excinfo[1])
