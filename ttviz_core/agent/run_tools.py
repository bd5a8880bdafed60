"""Tools about a whole run, and about several."""

from typing import Literal

from ttviz_core import ModelSize, ReportError, empty_result, library, open_run, open_runs
from ttviz_core import views as public_views
from ttviz_core.agent.arguments import Experts, Iteration, Json, Limit, Paths, Rank, Signpost, judging, opened
from ttviz_core.agent.brief import DEFAULT_ROWS, brief
from ttviz_core.history.answers import log

_FINDINGS = 5
_QUERY_ROWS = 50


def load(paths: Paths) -> Json:
    """Opens a run and says what it holds. Optional: every other tool opens its paths by itself."""
    with opened(paths) as run:
        return brief(
            {
                "reports": [{"kind": own.kind, "name": own.name, "file": own.main} for own in run.sources],
                "trace": run.trace_outline() if run.has("ops") else None,
                "memory_hosts": run.memory_hosts() if run.has("db") else None,
                "link": (link := run.link_status()) and str(link),
                "doubts": run.doubts(),
            }
        )


def provenance(paths: Paths, rank: Rank = None, limit: Limit = 40) -> Json:
    """How a run was recorded: its files, its chip, and the commit, settings and devices that its reports state."""
    with opened(paths) as run:
        return brief(
            {
                "files": [path for source in run.sources for path in source.paths()],
                "trace_scoring": run.trace_coverage().setup.scoring() if run.has("ops") else None,
                "memory_report": run.report_details(rank) if run.has("db") else None,
                "doubts": run.doubts(),
            },
            limit,
        )


def summary(
    paths: Paths,
    start_signpost: Signpost = None,
    end_signpost: Signpost = None,
    iteration: Iteration = None,
    active_experts: Experts = None,
    layers: dict[str, int] | None = None,
    wall_ms: float | None = None,
    rank: Rank = None,
    limit: Limit = _FINDINGS,
) -> Json:
    """Start here: the verdict on a run, its main figures, and what to change, most important first.

    `layers` says how many the whole model has of each section or layer, and gives tokens a second.
    """
    size = ModelSize(layers=layers or {}, wall_ms=wall_ms) if layers or wall_ms else None
    with opened(paths, options=judging(start_signpost, end_signpost, iteration, active_experts)) as run:
        found = run.summary(rank, size)
    doubts = [own for own in found.findings if own.level == "doubt"]
    return brief(
        found.as_json()
        | {
            "footings": {figure.name: figure.footing for figure in found.figures},
            "findings": [own for own in found.findings if own.level != "doubt"],
            "doubts": [f"{own.title}. {own.evidence} {own.next_step}" for own in doubts],
        },
        limit,
    )


def modules(
    paths: Paths,
    module: str | None = None,
    by: Literal["time", "DRAM", "L1", "ops"] | None = None,
    rank: Rank = None,
    limit: Limit = 2 * DEFAULT_ROWS,
) -> Json:
    """Time or memory by module of the model, with equal layers folded. `module` is a path such as layers[*].mlp."""
    with opened(paths) as run:
        tree = run.model(module, by=by, rank=rank)
        if tree.unknown_module:
            raise ReportError(f"The run has no module {module!r}. Leave module out to see those it has.")
        evidence = tree.evidence() if tree.found_by else None
        doubts = [*run.doubts(), *filter(None, [tree.failure()])]
        return brief(
            {"verdict": tree.sentence(), "evidence": evidence, "modules": tree.table(), "doubts": doubts}, limit
        )


def diff(
    paths: Paths,
    start_signpost: Signpost = None,
    end_signpost: Signpost = None,
    iteration: Iteration = None,
    limit: Limit = DEFAULT_ROWS,
) -> Json:
    """What changed in time, memory and link load. Here paths has two entries: the earlier run, then the later."""
    if len(paths) != 2:
        raise ReportError("diff needs two paths: the earlier run, then the later one.")
    options = judging(start_signpost, end_signpost, iteration)
    with opened(paths[:1], options=options) as before, opened(paths[1:], options=options) as after:
        changes = after.diff(before)
    return brief(changes.as_json() | {"doubts": changes.doubts()}, limit)


def check(
    paths: Paths,
    baseline: list[str] | None = None,
    series: str | None = None,
    margin_pct: float | None = None,
    sweep: bool = False,
    limit: Limit = DEFAULT_ROWS,
) -> Json:
    """Whether a run regressed beyond noise, against baselines (a path each) or a series of the library."""
    with opened(paths) as run:
        result = run.check(*baseline or (), series=series, margin_pct=margin_pct, sweep=sweep)
    return brief(result.as_json(), limit)


def history(series: str, limit: Limit = DEFAULT_ROWS) -> Json:
    """A series of the library as a tuning log, the latest run first: each change, its gain, and its accuracy."""
    with open_run() as run:
        found = run.series(series)
    return brief({"verdict": found.verdict(), "log": log.entries(found), "doubts": found.doubts()}, limit)


def list_runs(limit: Limit = 2 * DEFAULT_ROWS) -> Json:
    """The runs of the library, the newest first. Any of their names can be given in paths."""
    runs = [
        {"name": run.name, "reports": [report.kind for report in run.reports], "labels": run.labels or None}
        for run in library.runs()
    ]
    return brief({"runs": runs}, limit)


def sql(query: str, paths: Paths | None = None, runs: list[str] | None = None, limit: Limit = _QUERY_ROWS) -> Json:
    """One read-only DuckDB query on the views. With runs (a path each) in place of paths, views gain a column run."""
    if paths and runs:
        raise ReportError("Give paths for one run, or runs for several, but not both.")
    if runs:
        with open_runs(*runs) as several:
            result, doubts = several.query(query), [*several.notices(), several.mixing(query)]
    else:
        with open_run(*paths or ()) as run:
            result, doubts = run.query(query), [*run.notices(), empty_result.missing_link(run, query)]
    return brief(
        {
            "columns": ", ".join(result.columns),
            "rows": result.records(),
            "doubts": [*filter(None, [*doubts, result.cut])],
        },
        limit,
    )


def views(view: str | None = None) -> Json:
    """The views that sql can read, or the columns of one and what they mean."""
    if view is None:
        return {name: public_views.describe(name).description for name in public_views.names()}
    described = public_views.describe(view)
    columns = {column.name: f"{column.type}. {column.description}" for column in described.columns}
    return {"description": described.description, "columns": columns}
