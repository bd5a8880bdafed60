"""Makes one run of the reports that arrived together and belong together. In doubt, they stay apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path, PurePath

from ttviz_core.basics import progress
from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.library import names, records, run_changes, run_file, stored_runs
from ttviz_core.library.records import Report
from ttviz_core.library.run_file import Entry
from ttviz_core.memory import dry_capture
from ttviz_core.structure.link_status import link_status

# A report with more equally near candidates than this is not tried against each of them, since every trial converts.
_MOST_CANDIDATES = 4
_MAIN_ROLES = {"npe": "timeline", "cluster": "cluster"}


@dataclass(frozen=True, eq=False)
class Arrival:
    """`place` is where its main file lay when it came. `is_new` unless the library already listed it."""

    report: Report
    place: PurePath
    is_new: bool


_Pair = tuple[Arrival, Arrival]


def join(arrivals: Sequence[Arrival], *, name: str | None = None) -> None:
    """`name` is what the user called them, and goes to the run whose report took it."""
    dry_twins = dict(_capture_pairs(arrivals))
    dry = set(dry_twins.values())
    candidates = list(dict.fromkeys([*_candidates([each for each in arrivals if each not in dry]), *dry_twins]))
    groups = [list(pair) for pair in _linked_pairs(candidates)]
    paired = {each for group in groups for each in group}
    groups += [[each] for each in candidates if each not in paired and each.report.kind not in _MAIN_ROLES]
    for kind in _MAIN_ROLES:
        _add_companions(groups, [each for each in candidates if each.report.kind == kind])
    for group in groups:
        group += [dry_twins[each] for each in group if each in dry_twins]
    if joined := [[each.report for each in group] for group in groups if len(group) > 1]:
        _save(joined, name and records.tidy_name(name))


def unite(reports: list[Report]) -> None:
    """Makes one run of reports that are known to link, unless a user has put one of them elsewhere."""
    if _settled().isdisjoint(report.id for report in reports):
        _save([reports], None)


def _settled() -> set[str]:
    entries = run_file.read()[0]
    return {own for entry in entries if entry.is_arranged or len(entry.reports) > 1 for own in entry.reports}


def _candidates(arrivals: Sequence[Arrival]) -> list[Arrival]:
    """A report that was listed before counts only if it is alone in its run, and came with no rival of any kind."""
    kinds = [each.report.kind for each in arrivals]
    if len(set(kinds)) < 2:
        return []
    settled = _settled()
    has_rivals = len(kinds) > len(set(kinds))
    labels = [each.report.labels for each in arrivals]
    takes_earlier = not has_rivals and all(own == labels[0] for own in labels)
    return [each for each in arrivals if each.report.id not in settled and (each.is_new or takes_earlier)]


def _capture_pairs(arrivals: Sequence[Arrival]) -> list[_Pair]:
    """Each normal capture with the dry capture of its program. Where several would do, only names can tell."""
    memories = [each for each in arrivals if each.report.kind == "memory"]
    if len(memories) < 2:
        return []
    settled = _settled()
    # As with other kinds, a report that was listed before counts only if it came with no rival.
    takes_earlier = len(memories) == 2 and memories[0].report.labels == memories[1].report.labels
    free = [each for each in memories if each.report.id not in settled and (each.is_new or takes_earlier)]
    paths: dict[bool, dict[Arrival, Path]] = {True: {}, False: {}}
    for each in free:
        with suppress(ReportError):  # Opening the report will say what is wrong with it.
            source = each.report.source()
            if not source.paths(dry_capture.ROLE):
                paths[dry_capture.is_dry(source.main)][each] = source.main
    normal, dry = paths[False], paths[True]
    pairs = list(product(normal, dry))
    if max(len(normal), len(dry)) > _MOST_CANDIDATES:
        pairs = _best_named(pairs)
    return _best_named([pair for pair in pairs if _is_one_program(normal[pair[0]], dry[pair[1]])])


def _is_one_program(normal: Path, dry: Path) -> bool:
    try:
        return dry_capture.match(normal, dry).difference is None
    except ReportError:
        return False


def _linked_pairs(arrivals: list[Arrival]) -> Iterator[_Pair]:
    """Those in the nearest folders first. Two runs of one model link either way, so then only names can tell."""
    memories = [each for each in arrivals if each.report.kind == "memory"]
    traces = [each for each in arrivals if each.report.files[0][0] == "ops"]
    decided: set[Arrival] = set()
    for depth in range(max((len(each.place.parts) for each in memories), default=0) - 1, -1, -1):
        folders: dict[tuple[str, ...], list[Arrival]] = {}
        for trace in traces:
            if trace not in decided and len(trace.place.parts) > depth:
                folders.setdefault(trace.place.parts[:depth], []).append(trace)
        near = [(m, trace) for m in memories if m not in decided for trace in folders.get(m.place.parts[:depth], [])]
        counts = Counter(each for pair in near for each in pair)
        is_crowded = max(counts.values(), default=0) > _MOST_CANDIDATES
        linked = [pair for pair in (_best_named(near) if is_crowded else near) if _links(*pair)]
        decided.update(each for pair in linked for each in pair)
        yield from _best_named(linked)


def _best_named(pairs: list[_Pair]) -> list[_Pair]:
    """The pairs in which each side is named more like the other than like any rival."""
    scores = {pair: _likeness(*pair) for pair in pairs}
    rivals: dict[Arrival, list[int]] = {}
    for pair, score in scores.items():
        for each in pair:
            rivals.setdefault(each, []).append(score)
    winning = {each: max(own) for each, own in rivals.items() if own.count(max(own)) == 1}
    return [pair for pair, score in scores.items() if all(winning.get(each) == score for each in pair)]


def _likeness(memory: Arrival, trace: Arrival) -> int:
    """The words that the names share, less those they do not. None shared is no evidence at all."""
    first, second = (names.words(each.report.name) for each in (memory, trace))
    return 100 * len(first & second) - len(first ^ second) if first & second else 0


def _links(memory: Arrival, trace: Arrival) -> bool:
    progress.report(f"Linking {trace.report.name} to {memory.report.name}", 0)
    try:
        with closing(Database([memory.report.source(), trace.report.source()], TraceOptions())) as database:
            status = database.healing(lambda: link_status(database))
    except ReportError:
        return False  # Opening the report will say what is wrong with it.
    return status is not None and status.is_linked


def _add_companions(groups: list[list[Arrival]], companions: list[Arrival]) -> None:
    """A descriptor or timelines join the only run that they came with, or the only one in their folder."""
    is_only_choice = len(groups) == len(companions) == 1
    pairs = [
        (companion, group)
        for companion in companions
        for group in groups
        if is_only_choice or any(each.place.parent == companion.place.parent for each in group)
    ]
    choices = Counter(id(each) for pair in pairs for each in pair)
    for companion, group in pairs:
        roles = {role for each in group for role, _ in each.report.files}
        has_rival = choices[id(companion)] > 1 or choices[id(group)] > 1
        if not has_rival and _MAIN_ROLES[companion.report.kind] not in roles:
            group.append(companion)


def _save(groups: list[list[Report]], name: str | None) -> None:
    with records.locked():
        entries = run_file.read()[0]
        taken = {own for report in records.reports() for own in (report.name, *report.former_names)}
        taken |= {own for entry in entries for own in (entry.name, *entry.former_names) if own}
        holders = {own: entry for entry in entries for own in entry.reports}
        changed = []
        for reports in groups:
            ids = tuple(report.id for report in reports)
            earlier = next((holders[own] for own in ids if own in holders), None)
            entry = earlier or Entry(id=records.new_id(), reports=ids)
            given = name if any(report.name == name for report in reports) else entry.name
            chosen = given or records.free_name(stored_runs.joint_name(reports), taken)
            taken.add(chosen)
            changed.append(replace(entry, reports=ids, name=chosen))
        run_changes.save(changed)
