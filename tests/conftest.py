import json
import os
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from tests.support import needs, remote_lab
from ttviz_core import cli as ttviz_cli

pytest.register_assert_rewrite("tests.support.apps")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The tests' own workers fill the cores. Set it to run them all with many threads.
THREADS = os.environ.get("TTVIZ_THREADS", "1")
_SLOW_FIXTURES = {"samples", "ssh_servers"}


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the tests and cases marked thorough")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks as slow what needs samples or sshd, and thins the cases of thorough tests."""
    seen, kept, left_out = Counter(), [], []
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        thorough = None if config.getoption("--thorough") else item.get_closest_marker("thorough")
        every = thorough.kwargs.get("every") if thorough else 1
        (kept if every and seen[item.function] % every == 0 else left_out).append(item)
        seen[item.function] += 1
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has its own library and cache, and none of the caller's settings."""
    for name in [name for name in os.environ if name.startswith("TTVIZ_") and name != "TTVIZ_SAMPLES"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TTVIZ_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TTVIZ_THREADS", THREADS)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def samples() -> Path:
    return needs.samples()


@pytest.fixture
def sample_cache(samples, tmp_path_factory, monkeypatch):
    """The samples, with one cache for all tests that only read them, so each is converted once."""
    base = tmp_path_factory.getbasetemp()
    monkeypatch.setenv(
        "TTVIZ_HOME", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "sample-home")
    )
    return samples


@pytest.fixture(scope="session")
def ssh_servers(tmp_path_factory):
    with remote_lab.Servers(tmp_path_factory.mktemp("ssh")) as servers:
        yield servers


@pytest.fixture
def lab(ssh_servers, tmp_path):
    with remote_lab.Lab(ssh_servers, tmp_path) as made:
        yield made


@pytest.fixture
def cli(capsys):
    def run(*words):
        try:
            status = ttviz_cli.main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return run
