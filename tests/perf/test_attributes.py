"""The ATTRIBUTES cell as rows."""

from tests.support import build
from tests.support.build import row, trace
from ttviz_core import open_run
from ttviz_core.perf.attributes import flatten


def test_objects_are_flattened_and_lists_stay_whole():
    text = (
        "Window(hw=(7;7); pad = ((3; 0); (3; 3)); cores={[(x=0;y=0) - (x=4;y=3)]}; grid=(x=5;y=4); bias=std::nullopt)"
    )
    assert dict(flatten("w", text)) == {
        "w": "Window",
        "w.hw": "(7,7)",
        "w.pad": "((3, 0), (3, 3))",
        "w.cores": "{[(x=0,y=0) - (x=4,y=3)]}",
        "w.grid": "(x=5,y=4)",
        "w.grid.x": "5",
        "w.grid.y": "4",
        "w.bias": None,
    }
    assert dict(flatten("cut", "Config(a=1;b=(")) == {"cut": "Config(a=1,b=("}
    assert len(list(flatten("deep", "A(a=" * 2000 + ")" * 2000))) < 10


def test_every_op_has_its_attributes_and_a_plain_report_does_not_parse_them(tmp_path):
    cells = {"ATTRIBUTES": "{'program_config': 'Reuse(in0_block_w=4;fuse_batch=0)'; 'transpose_a': 'false'}"}
    with open_run(trace(tmp_path / "t.csv", [row(cells=cells), row(), row(cells=cells)])) as run:
        run.perf_table()
        assert not run._database.is_converted("_attribute_pairs")
        assert build.rows(run, "SELECT id, value FROM perf_attributes WHERE key = 'in0_block_w' ORDER BY id") == [
            (2, "4"),
            (4, "4"),
        ]
        assert build.rows(run, "SELECT name, value FROM perf_attributes WHERE id = 2 ORDER BY name") == [
            ("program_config", "Reuse"),
            ("program_config.fuse_batch", "0"),
            ("program_config.in0_block_w", "4"),
            ("transpose_a", "false"),
        ]
