"""The manual's recipes for a memory report, and the mock cards, on the real ttnn."""

import re
import shlex
import sys

import pytest

from tests.support import mock_device, needs
from tests.support.build import rows
from ttviz_core import library, open_run
from ttviz_core.ui import recording

SCRIPT_RECIPE, PYTEST_RECIPE = recording.MEMORY_COMMANDS.splitlines()
L1_PEAK = "SELECT peak_bytes, is_lower_bound FROM memory_peaks WHERE memory = 'L1'"
# Each tensor takes one tile of 2 KiB in each of the 64 banks, for every 32 rows.
SMALL_MODEL = """
import ttnn

def run_my_model(device, rows=32):
    return ttnn.silu(ttnn.empty([rows, 2048], ttnn.bfloat16, ttnn.TILE_LAYOUT, device, ttnn.L1_MEMORY_CONFIG))
"""
TESTS = """
import pytest
from ttnn import CloseDevice, CreateDevice

@pytest.fixture(scope="module")
def device():
    opened = CreateDevice(device_id=0)
    yield opened
    CloseDevice(opened)

@pytest.mark.parametrize("rows", [32, 12800])
def test_silu(device, rows):
    run_my_model(device, rows)
"""


def follow(recipe, folder, **variables):
    """The mock card is in the environment, where a recipe without --mock takes it for a real one."""
    words = [sys.executable, "-m", "ttviz_core", *shlex.split(recipe)[1:]]
    return mock_device.run(*words, cwd=folder, PYTHONPATH=needs.ROOT, **variables)


def test_the_manual_gives_no_recipe_that_is_not_followed_here():
    recipes = re.findall(r"^ttviz record .*", (needs.ROOT / "docs" / "recording.md").read_text(), re.MULTILINE)
    assert recipes == [SCRIPT_RECIPE, PYTEST_RECIPE, recording.MOCK_COMMANDS, recording.BOTH_COMMANDS]
    assert recording.BOTH_COMMANDS.replace(" --perf", "") == PYTEST_RECIPE


@pytest.mark.slow
def test_the_decoder_on_a_mock_card_has_its_known_peak(tmp_path):
    mock_device.copy_models(tmp_path)
    (tmp_path / "run_decoder.py").rename(tmp_path / "my_model.py")
    result = follow(recording.MOCK_COMMANDS, tmp_path, TT_METAL_MOCK_CLUSTER_DESC_PATH="absent.yaml")
    assert result.returncode == 0, result.stderr
    assert "in operation 98 (ttnn.linear, decoder.py:23)" in result.stdout
    assert "Started ttnn" not in result.stderr
    with open_run("my_model") as run:
        assert rows(run, L1_PEAK) == [(509_952, False)]


@pytest.mark.thorough
@pytest.mark.slow
def test_a_script_that_runs_out_of_memory_and_never_closes_its_device(tmp_path):
    (tmp_path / "my_model.py").write_text((mock_device.MODELS / "dram_oom.py").read_text())
    result = follow(SCRIPT_RECIPE, tmp_path)
    assert (result.returncode, "Out of Memory" in result.stderr) == (1, True)
    assert "my_model: The run ran out of DRAM" in result.stdout
    assert "stopped before its end" not in result.stdout


@pytest.mark.slow
def test_each_test_is_a_run(tmp_path):
    (tmp_path / "test_my_model.py").write_text(SMALL_MODEL + TESTS)
    result = follow(PYTEST_RECIPE, tmp_path)
    assert (result.returncode, "1 failed, 1 passed" in result.stdout) == (1, True)
    assert sorted(run.name for run in library.runs()) == ["test_silu-12800", "test_silu-32"]
    assert "test_silu-12800: The run ran out of L1" in result.stdout
    with open_run("test_silu-32") as run:
        ((peak, is_lower_bound),) = rows(run, L1_PEAK)
    assert peak > 2 * 2048 and not is_lower_bound


@pytest.mark.slow
def test_the_recipe_by_hand(tmp_path):
    (tmp_path / "small.py").write_text(SMALL_MODEL)
    code = recording.BY_HAND_CODE.replace("import ttnn\n", "import ttnn\nfrom small import run_my_model\n")
    result = mock_device.run("python", "-c", code, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    with open_run(tmp_path / "my_report") as run:
        assert rows(run, L1_PEAK) == [(2 * 2048, True)]
        assert rows(run, "SELECT name, source_line FROM operations") == [("ttnn.empty", 5), ("ttnn.silu", 5)]


@pytest.mark.thorough(every=3)
@pytest.mark.slow
@pytest.mark.parametrize(
    ("chip", "sizes"), [("n300", "2 1368736 12"), ("p100", "1 1436544 7"), ("p150", "1 1436544 8")]
)
def test_a_mock_card_has_the_real_ones_memory_and_opens_no_port(tmp_path, chip, sizes):
    code = """
workers = ttnn.DispatchCoreConfig(ttnn.DispatchCoreType.WORKER)
mesh = ttnn.open_mesh_device(l1_small_size=24576, dispatch_core_config=workers)
run_my_model(mesh)
l1, dram = (ttnn.get_memory_view(mesh, memory) for memory in (ttnn.BufferType.L1, ttnn.BufferType.DRAM))
sockets = [line for kind in ("tcp", "udp") for line in list(open(f"/proc/net/{kind}"))[1:]]
print("SIZES", mesh.get_num_devices(), l1.total_bytes_per_bank, dram.num_banks, sockets)
"""
    result = mock_device.run("python", "-c", SMALL_MODEL + code, cwd=tmp_path, chip=chip)
    assert re.findall("SIZES (.*)", result.stdout) == [f"{sizes} []"], result.stderr
