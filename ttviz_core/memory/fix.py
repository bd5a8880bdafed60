"""Makes the answer to `fix`: the chosen lines as edits and as a patch, and in words what they leave undone."""

from collections.abc import Iterator
from pathlib import Path

from ttviz_core.basics.doubt import Doubt
from ttviz_core.memory import buffers, failures, fellows, freeing, peaks
from ttviz_core.memory.answers.failures import Failure
from ttviz_core.memory.answers.fix import Edit, Fix
from ttviz_core.memory.answers.usage import ListedAllocation
from ttviz_core.memory.fixing import patch, plan
from ttviz_core.memory.fixing.plan import Plan
from ttviz_core.memory.fixing.sites import Site
from ttviz_core.memory.scope import HostOperations

_MOST_ADVICE = 5
_FOLDER = "SELECT value FROM _metadata WHERE key = 'working_directory' ORDER BY ALL"
_SOURCES = "FROM _source_files WHERE path IS NOT NULL AND contents IS NOT NULL ORDER BY ALL"
_RECORD = "Record the run with `ttviz record`."


def answer(scope: HostOperations, local_folder: Path | None) -> Fix:
    planned = plan.of(scope, failures.replayed(scope))
    trial, memory = planned.trial, planned.memory
    sources = {row["path"]: row["contents"] for row in scope.query(_SOURCES).rows()}
    sites = sorted(planned.chosen, key=lambda site: (site.source_file, site.source_line, site.text))
    files = list(dict.fromkeys(site.source_file for site in sites))
    folder, doubts = _folder(scope, sources, files) if files else (None, [])
    names = {file: patch.relative(file, folder or "") for file in files}
    diffs = []
    for file, name in names.items():
        text, doubt = _as_saved(sources[file], local_folder / name) if local_folder else (sources[file], None)
        diffs.append(patch.diff(name, text, patch.edited(text, (one for one in sites if one.source_file == file))))
        doubts += [doubt] if doubt else []
    if not sources:
        fact = "The report does not store the model's source, so no edit can be written."
        doubts.append(Doubt("no_source", "The source is not stored", fact, _RECORD))
    recorded = peaks.use(scope).peaks.get(memory)
    failure = next(iter(failures.recorded(scope)), None)
    return Fix(
        memory=memory,
        peak_bytes=trial.before.peaks[memory] if trial.before else recorded.peak_bytes if recorded else None,
        peak_bytes_after=trial.after.peaks[memory] if trial.after else None,
        is_lower_bound=trial.after is None or (trial.after.is_lower_bound and (memory == "L1" or failure is not None)),
        has_failed=failure is not None,
        is_failure_replayed=trial.before is not None and trial.before.stop is not None,
        runs_to_end=trial.runs_to_end,
        stop=trial.after.stop if trial.after else None,
        edits=[_edit(planned, site, names[site.source_file]) for site in sites],
        changes=trial.changes,
        folder=folder or None,
        patch="".join(diffs),
        advice=list(_advice(scope, planned, failure)),
        doubts=[*doubts, *_of_the_replay(planned)],
    )


def _edit(planned: Plan, site: Site, name: str) -> Edit:
    acted_on = planned.chosen[site]
    return Edit(
        file=name,
        line=site.source_line,
        text=site.text,
        function=site.function,
        removed_line=site.removed_line,
        buffer_ids=[one.buffer_id for one in acted_on],
        bytes_per_bank=max((one.bytes_per_bank for one in acted_on), default=None),
    )


def _folder(scope: HostOperations, sources: dict[str, str], files: list[str]) -> tuple[str, list[Doubt]]:
    stated = next(iter(scope.query(_FOLDER).column()), None)
    traces = () if stated else scope.query("SELECT DISTINCT stack_trace FROM stack_traces").column()
    folder = patch.holding(stated or patch.likely_folder(sources, traces), files)
    if folder == stated:
        return folder, []
    why = f"The model ran in {stated}, which lacks an edited file" if stated else "The report does not say where it ran"
    fact = f"{why}, so the patch's paths start at {folder or 'the folder of its files'}."
    return folder, [Doubt("patch_folder", "Where the patch applies", fact)]


def _as_saved(stored: str, path: Path) -> tuple[str, Doubt | None]:
    """TT-NN stores a file with plain line ends, and `patch` needs those that it really has."""
    try:
        saved = path.read_bytes().decode(errors="replace")
    except OSError:
        return stored, None
    if saved.replace("\r\n", "\n") == stored.replace("\r\n", "\n"):
        return saved, None
    fact = f"{path} is not as it was when the run was recorded, and the edits were checked only against that text."
    return stored, Doubt("source_changed", "The source has changed", fact, "Record the run again.")


def _of_the_replay(planned: Plan) -> Iterator[Doubt]:
    for doubt in planned.trial.doubts:
        if doubt.kind == "past_failure":
            # Unlike a change that is tried by hand, an edit cannot free what the rest would read.
            fact = "The capture ends before the program does, so what the rest of it needs is unknown."
            yield Doubt(doubt.kind, doubt.title, fact, doubt.remedy)
        else:
            yield doubt


def _advice(scope: HostOperations, planned: Plan, failure: Failure | None) -> Iterator[str]:
    """What has to be done by hand."""
    trial = planned.trial
    if planned.chosen:
        if trial.after and trial.after.stop:
            yield "Apply the patch and record the run again: `ttviz memory` then says what else to move or shrink."
    elif failure:
        yield from (failure.remedy, *failure.actions)
    elif trial.before and (peak_id := trial.before.l1_peak_operation_id) is not None:
        late = buffers.listing(scope, "L1", only="late").records(ListedAllocation)
        at_peak = [group for group in fellows.grouped(late) if any(one.is_spent_at(peak_id) for one in group)]
        tensors = freeing.late_tensors(scope, [one for group in at_peak[:_MOST_ADVICE] for one in group])
        yield from (tensor.sentence() for tensor in tensors)
