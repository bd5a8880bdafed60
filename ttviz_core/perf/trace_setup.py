"""Decides which chip a trace is scored against, and in which order its rows ran."""

from ttviz_core.basics import hardware
from ttviz_core.engine.job import Job

# The chip's clock, as an aggregate of the rows of a trace.
MHZ = "median(1000 * (fw_end_cycle - fw_start_cycle) / fw_ns) FILTER (fw_ns > 0 AND fw_end_cycle > fw_start_cycle)"
_FACTS = f"""
    SELECT
        (SELECT arch FROM _options) AS chosen,
        arg_min(trim(r.arch), file_row_number) FILTER (trim(r.arch) != '') AS stated,
        {MHZ} AS mhz,
        max(available_cores) FILTER (available_cores BETWEEN 1 AND 1048576 AND available_cores % 1 = 0) AS worker_cores,
        -- Replayed ops carry the host time of their capture, so only the file has them in order.
        (SELECT file_order FROM _options) OR count(trace_id) > 0 AS keeps_file_order,
        coalesce(
            (SELECT max(merged_devices) FROM _perf_files), count(DISTINCT (host, device_id)) FILTER (device_id >= 0)
        ) AS devices,
        count(*) FILTER (trim(op_type) = 'signpost') AS signposts
    FROM _perf_rows r"""
_TABLE = """
    SELECT table_form, arch_source, coalesce(is_merged, false) AS is_merged, coalesce(rounding_us, 0) AS rounding_us
    FROM _perf_files WHERE host = 0"""


def choose(job: Job) -> None:
    (facts,) = job.rows(_FACTS)
    facts |= job.rows(_TABLE)[0]
    candidates = (
        (facts["chosen"], "chosen"),
        (facts["stated"], facts["arch_source"] or "stated"),
        (facts["mhz"] and hardware.arch_for_clock(facts["mhz"]), "clock"),
        (hardware.WORMHOLE.name, "assumed"),
    )
    name, facts["arch_source"] = next(candidate for candidate in candidates if candidate[0])
    facts["arch"] = name.lower()
    if arch := hardware.find_architecture(name):
        facts["worker_cores"] = facts["worker_cores"] or arch.worker_cores
        facts |= {
            "arch": arch.name,
            "dram_banks": arch.dram_banks,
            "dram_gb_s": arch.dram_gb_s,
            "core_tflops": arch.core_tflops,
        }
    job.write_rows("_perf_setup", [facts])
