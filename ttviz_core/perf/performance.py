"""Where a trace's time goes."""

from dataclasses import dataclass

from ttviz_core.basics import hardware, units
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database, Query
from ttviz_core.perf.perf_report import HIGH_GAP_US, TRACED_GAP_US
from ttviz_core.perf.window import ResolvedWindow

PROCESSORS = {
    "brisc_us": "BRISC (writer)",
    "ncrisc_us": "NCRISC (reader)",
    "trisc0_us": "TRISC0 (unpack)",
    "trisc1_us": "TRISC1 (math)",
    "trisc2_us": "TRISC2 (pack)",
    "erisc_us": "ERISC (Ethernet)",
}
FILTER_COLUMNS = ("op_code", "category", "input_0_memory", "input_0_layout", "fidelity", "bound")

_ARCH_SOURCES = {
    "chosen": "as chosen",
    "stated": "as the trace states",
    "clock": "going by the device clock",
    "assumed": "by default, since the trace does not say",
}


@dataclass(frozen=True)
class TimeSplit:
    """The four parts do not overlap: host ops run inside the gaps, and are taken out of them."""

    ops: int
    host_ops: int
    device_us: float
    waiting_us: float
    host_us: float
    compile_us: float
    gaps_us: float
    traceable_us: float
    modelled_us: float
    lanes: int  # chips whose times are added up: more than one only when devices are not merged

    @property
    def total_us(self) -> float:
        return self.device_us + self.waiting_us + self.host_us + self.compile_us

    def parts(self) -> dict[str, float]:
        """Those that took any time, by label."""
        times = {
            "Device work": self.device_us,
            "Gaps": self.waiting_us,
            "Host ops": self.host_us,
            "Compilation": self.compile_us,
        }
        return {label: time for label, time in times.items() if time}

    @property
    def is_cold(self) -> bool:
        """Compilation outweighs all else, so the gaps say nothing about a warmed-up run."""
        return self.compile_us > 0.5 * self.total_us

    @property
    def modelled_pct(self) -> float | None:
        return 100 * self.modelled_us / self.device_us if self.device_us else None

    def verdict(self) -> str:
        if not self.device_us:
            return f"These {units.count(self.ops, 'op')} have no device time."
        who = f"Added up, the {self.lanes} chips" if self.lanes > 1 else "The chip"
        work = f"{who} worked for {units.duration(self.device_us)} over {units.count(self.ops - self.host_ops, 'op')}"
        if self.is_cold:
            return (
                f"{work}. This is a cold run: most of its {units.duration(self.gaps_us)} of gaps is kernel "
                "compilation, "
                "so judge it by device time, or profile a second pass."
            )
        parts = {"gaps between ops": self.waiting_us, "ops on the host": self.host_us, "compilation": self.compile_us}
        largest = max(parts, key=lambda name: parts[name])
        share = units.percent(100 * self.device_us / self.total_us)
        rest = f" The largest other part is {largest}, {units.duration(parts[largest])}." if parts[largest] else ""
        return f"{work}, which is {share} of the time.{rest}"


def waits(span: ResolvedWindow) -> Query:
    """The window's device ops, each with `wait_us`: its gap, less the host ops that ran inside that gap."""
    return span.ops().then(
        """SELECT *, greatest(0, gap_us - host_so_far + lag(host_so_far, 1, 0) OVER (PARTITION BY lane
            ORDER BY position))
            AS wait_us
        FROM (
            SELECT *, coalesce(sum(host_time_us) OVER (ORDER BY position), 0) AS host_so_far,
                CASE WHEN NOT $merged THEN device_id END AS lane
            FROM this
        ) WHERE category != 'Host'""",
        merged=span.window.merge_devices,
    )


def time_split(span: ResolvedWindow) -> TimeSplit:
    totals = span.ops().then(
        """SELECT count(*) AS ops, count(*) FILTER (category = 'Host') AS host_ops, sum(host_time_us) AS host_us
        FROM this"""
    )
    on_device = waits(span).then(
        f"""SELECT sum(device_time_us) AS device_us, sum(gap_us) AS gaps_us, count(DISTINCT lane) AS lanes,
            sum(wait_us) FILTER (NOT is_compile_gap) AS waiting_us, sum(wait_us) FILTER (is_compile_gap) AS compile_us,
            sum(greatest(0, wait_us - {TRACED_GAP_US}))
                FILTER (gap_us > {HIGH_GAP_US} AND NOT is_compile_gap AND trace_id IS NULL) AS traceable_us,
            sum(device_time_us) FILTER (flops_pct IS NOT NULL OR dram_pct IS NOT NULL) AS modelled_us
        FROM this"""
    )
    return TimeSplit(**{name: value or 0 for name, value in (totals.one() | on_device.one()).items()})


def by_op_code(span: ResolvedWindow) -> Query:
    """Op codes that have device time, the slowest first."""
    return span.scores().then(
        """SELECT op_code, count(*) AS ops, sum(device_time_us) AS device_time_us,
            _pct(sum(device_time_us), sum(sum(device_time_us)) OVER ()) AS share_pct
        FROM this WHERE device_time_us > 0 GROUP BY op_code ORDER BY device_time_us DESC, op_code"""
    )


def setup(database: Database) -> Row:
    return database.query("FROM _perf_setup").one()


def scoring(database: Database) -> str:
    """Which chip the ops are scored against, and why."""
    facts = setup(database)
    return f"Scored as {hardware.chip_label(facts['arch'])}, {_ARCH_SOURCES[facts['arch_source']]}."


def sections(database: Database) -> list[Row]:
    return database.query("FROM perf_sections ORDER BY section_id").rows()


def iterations(database: Database) -> list[Row]:
    return database.query("FROM perf_iterations ORDER BY iteration").rows()


def signpost_names(database: Database) -> list[str]:
    return database.query(
        "SELECT op_code FROM _merged_scores WHERE kind = 'signpost' GROUP BY op_code ORDER BY min(position)"
    ).column()


def filter_choices(span: ResolvedWindow) -> Row:
    lists = ", ".join(
        f"coalesce(list(DISTINCT {name} ORDER BY {name}) FILTER ({name} IS NOT NULL), []) AS {name}"
        for name in FILTER_COLUMNS
    )
    return span.ops().then(f"SELECT {lists} FROM this").one()


def filtered(
    span: ResolvedWindow, *, text: str = "", chosen: dict[str, list[str]] | None = None, decade: int | None = None
) -> Query:
    """The window's ops that pass the filters; `decade` is a power of ten of µs. Shares stay those of the window."""
    active = {name: values for name, values in (chosen or {}).items() if values and name in FILTER_COLUMNS}
    tests = "".join(f" AND list_contains(${name}, {name})" for name in active)
    if decade is not None:
        tests += f" AND floor(log10(nullif(device_time_us, 0))) = {int(decade)}"
    return span.ops().then(
        f"""FROM (SELECT *, _pct(device_time_us, sum(device_time_us) OVER ()) AS share_pct FROM this)
        WHERE contains(lower(label), lower($text)){tests}""",
        text=text.strip(),
        **active,
    )


def table(ops: Query, *, slowest_first: bool) -> Query:
    order = "device_time_us DESC NULLS LAST, position" if slowest_first else "position"
    return ops.then(
        f"""SELECT id, label, share_pct, device_time_us, gap_us, host_time_us, bound, cores, flops_pct, dram_pct,
            dram_is_estimate, fidelity, advice, category, device_id, input_0_memory, input_0_layout, input_0_dtype,
            input_1_dtype, output_dtype, tflops, useful_flops_pct, dram_gb_s, ideal_time_us, utilisation_pct,
            {", ".join(PROCESSORS)}, available_cores, sub_device_id, section, iteration, operation_id, call_count,
            program_hash, cache_hit
        FROM this ORDER BY {order}"""
    )


def count(ops: Query) -> int:
    return int(ops.then("SELECT count(*) AS ops FROM this").one()["ops"])


def op(database: Database, row_id: int, *, merged: bool) -> Row | None:
    """Falls back on the unmerged row, since a link may name a row that merging dropped."""
    for view in ("perf_ops", "perf_device_ops")[not merged :]:
        found = database.query(
            f"""SELECT o.*, c.attributes FROM {view} o JOIN _perf_cases c ON c.case_id = o.case_id::UBIGINT
            WHERE id = $id""",
            id=row_id,
        ).first()
        if found:
            return found
    return None


def op_tensors(database: Database, row_id: int) -> Query:
    return database.query(
        """SELECT role || ' ' || slot AS tensor, _dimensions_text(shape) AS shape,
            _dimensions_text(padded_shape) AS padded_shape, dtype, layout, memory, memory_layout
        FROM perf_tensors WHERE id = $id ORDER BY role, slot""",
        id=row_id,
    )


def op_attributes(database: Database, attributes: str) -> Query:
    return database.query(
        r"""SELECT pair.name, replace(pair.value, ';', ',') AS value
        FROM unnest(regexp_extract_all($text, '''([^'']+)'': ''(.*?)''(?:; |\}$)', ['name', 'value']))
            AS pairs(pair)""",
        text=attributes,
    )


def op_cells(database: Database, row_id: int, *, kernels: bool) -> Query:
    """The row's other cells: those about its kernels, or the rest."""
    return database.query(
        r"""SELECT name, value FROM perf_cells
        WHERE id = $id AND regexp_matches(name, '(?i)KERNEL (SOURCE|PATH|HASH|SIZE)') = $kernels""",
        id=row_id,
        kernels=kernels,
    )


def ops_of_operation(database: Database, rank: int, operation_id: int) -> Query:
    return database.query(
        """SELECT id, label, device_time_us, bound, cores, flops_pct, dram_pct, advice FROM perf_ops
        WHERE rank = $rank AND operation_id = $operation_id ORDER BY position""",
        rank=rank,
        operation_id=operation_id,
    )


def by_device(span: ResolvedWindow) -> Query:
    """Each chip's own time. Collectives are apart, since a chip that waits in one is not the slow one."""
    return (
        span.unmerged()
        .scores()
        .then(
            """SELECT device_id, count(*) AS ops, sum(device_time_us) AS device_time_us,
            coalesce(sum(device_time_us) FILTER (category != 'CCL'), 0) AS own_work_us,
            coalesce(sum(device_time_us) FILTER (category = 'CCL'), 0) AS collectives_us
        FROM this WHERE kind = 'device' AND device_id IS NOT NULL GROUP BY device_id ORDER BY device_id"""
        )
    )


def imbalance(devices: list[Row]) -> str | None:
    """A sentence on the slowest chip, from the rows of `by_device`."""
    if len(devices) < 2 or not any(row["device_time_us"] for row in devices):
        return None
    slowest, fastest = (pick(devices, key=lambda row: row["own_work_us"]) for pick in (max, min))
    extra = slowest["own_work_us"] - fastest["own_work_us"]
    relative = f" ({units.percent(100 * extra / fastest['own_work_us'])})" if fastest["own_work_us"] else ""
    collectives = sum(row["collectives_us"] for row in devices)
    share = units.percent(100 * collectives / sum(row["device_time_us"] or 0 for row in devices))
    return (
        f"Of {len(devices)} chips, device {slowest['device_id']} is the slowest: outside collectives it works "
        f"{units.duration(extra)}{relative} longer than device {fastest['device_id']}. "
        + (
            f"Collectives take {units.duration(collectives / len(devices))} per chip, {share} of device time."
            if collectives
            else "There are no collectives."
        )
    )
