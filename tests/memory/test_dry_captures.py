"""A normal and a dry capture of one program, as one memory report."""

import io

import pytest

from tests.support.build import L1_END, allocate, buffer, cb, launch, memory_report, op, rows, tensor
from tests.support.mock_reports import packed, unpacked
from ttviz_core import ReportError, library, open_run


def l1_peak(*paths):
    with open_run(*paths) as run:
        peak = run.memory_use().peaks["L1"]
    return peak.peak_bytes, peak.operation_id, peak.is_lower_bound


def test_a_dry_capture_in_a_subfolder_makes_the_peak_whole(tmp_path):
    unpacked("decoder_b2", tmp_path / "run")
    unpacked("decoder_b2_dry", tmp_path / "run" / "dry")
    with open_run(tmp_path / "run") as run:
        assert [source.kind for source in run.sources] == ["memory"]
        assert rows(run, "SELECT peak_bytes, operation_id, footing FROM memory_peaks WHERE memory = 'L1'") == [
            (509_952, 98, "measured")
        ]
        assert rows(
            run, "SELECT address, bytes_per_core FROM circular_buffers WHERE operation_id = 98 ORDER BY slot"
        ) == [(105_824, 32_768), (138_592, 34_816), (173_408, 16_384)]
        # Attention's circular buffers show only in the normal capture, and only the first time.
        assert rows(run, "SELECT cb_source FROM device_operations WHERE operation_id IN (67, 87) ORDER BY ALL") == [
            ("inferred",),
            ("recorded",),
        ]
        assert run.doubts() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "known"),
    [
        (["decoder_b2"], (425_984, 98, True)),
        (["decoder_b2_wide"], (425_984, 98, True)),
        (["decoder_b2_wide_dry", "decoder_b2_wide"], (712_704, 98, False)),
        (["decoder_b4", "decoder_b4_dry"], (985_088, 98, False)),
        (["decoder_b6_clash", "decoder_b6_dry"], None),
    ],
)
def test_known_peaks(names, known):
    peak = l1_peak(*map(packed, names))
    if known:
        assert peak == known
    else:
        assert peak[2], "a run that failed has not shown all that it needs"


def test_a_view_that_launches_nothing_in_either_capture_leaves_the_peak_whole(tmp_path):
    for name, address, scratch in (("normal", L1_END - 2048, []), ("dry", 0, [cb(4096)])):
        held = [buffer(address, 2048)]
        made = op(outputs=[1], buffers=held, graph=launch("Add", *scratch, before=[allocate(address, 2048)]))
        viewed = op("ttnn.reshape", inputs=[1], outputs=[2], buffers=held, graph=[])
        memory_report(tmp_path / name, [made, viewed], tensors=[tensor(1, address), tensor(2, address)])
    assert l1_peak(tmp_path) == (6144, 1, False)


def test_a_dry_capture_alone_says_nothing_of_whether_the_model_fits():
    with open_run(packed("decoder_b6_dry")) as run:
        peak = run.memory_use().peaks["L1"]
    assert peak.is_scratch_only
    assert "Whether the run fits cannot be judged." in [doubt.fact for doubt in peak.doubts()]


def test_an_op_that_fitted_its_blocks_to_the_free_l1_is_not_said_to_overflow():
    with open_run(packed("crowded_matmul_dry"), packed("crowded_matmul")) as run:
        peak = run.memory_use().peaks["L1"]
        assert (peak.peak_bytes, peak.is_lower_bound) == (1_310_720, True)
        (doubt,) = run.doubts()
    assert "168 KiB" in doubt.fact
    assert "chose smaller blocks" in doubt.fact


@pytest.mark.parametrize(
    ("dry", "reason"),
    [("decoder_b4_dry", "2 × 8 × 1024 × 128 BFLOAT16 in one, and 4 × 8"), ("decoder_b2_wide_dry", "program_config")],
)
def test_captures_of_different_programs_are_refused(dry, reason):
    with pytest.raises(ReportError, match=f"not of one program.*{reason}"):
        open_run(packed("decoder_b2"), packed(dry))


def test_a_subfolder_with_another_program_is_left_out_with_a_doubt(tmp_path):
    unpacked("row_major", tmp_path / "run")
    unpacked("crowded_matmul_dry", tmp_path / "run" / "dry")
    with open_run(tmp_path / "run") as run:
        assert [doubt.kind for doubt in run.doubts()] == ["dry_capture_differs"]
        assert rows(run, "SELECT memory, peak_bytes FROM memory_peaks") == [("DRAM", 2_688), ("L1", 12_544)]


def test_the_library_joins_captures_that_come_together_or_are_attached():
    names = ["crowded_matmul_dry", "row_major", "crowded_matmul"]
    library.add_files((packed(name).name, io.BytesIO(packed(name).read_bytes())) for name in names)
    assert sorted(run.name for run in library.runs()) == ["crowded_matmul+dry", "row_major"]
    run = library.require_run("crowded_matmul+dry")
    normal, dry = run.reports
    assert dry.name == "crowded_matmul_dry"

    apart = library.detach(run, dry)
    with pytest.raises(ReportError, match="not of one program"):
        library.attach(apart, library.require("row_major"))
    again = library.attach(apart, normal)
    assert [report.name for report in again.reports] == ["crowded_matmul", "crowded_matmul_dry"]
    with open_run(again.name) as opened:
        assert opened.has("dry")
