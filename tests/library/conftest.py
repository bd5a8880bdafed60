import pytest

from ttviz_core.library import report_facts


@pytest.fixture
def unconverted(monkeypatch):
    monkeypatch.setattr(report_facts, "read", report_facts.guess)
