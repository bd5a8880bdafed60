"""Fetches the reports under a folder of another machine into the library, over SSH. Only changed files move.

Example: ttviz sync me@lab:tt-metal/generated --newest
"""

import argparse
import getpass
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from ttviz_core.basics import units
from ttviz_core.cli import BAD_INPUT, output
from ttviz_core.remote import checkup, connections, dial, in_place, known_hosts, listing, sync
from ttviz_core.remote.answers import MemoryInPlace, TraceInPlace
from ttviz_core.remote.connections import Connection
from ttviz_core.remote.errors import NeedsSecret, RemoteError, UnknownHost
from ttviz_core.remote.listing import RemoteReport
from ttviz_core.remote.session import Session

_ATTEMPTS = 3

T = TypeVar("T")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="[USER@]HOST:PATH", help="or a saved connection, as NAME or NAME:PATH")
    parser.add_argument("--ssh-config", type=Path, metavar="FILE", help="use this in place of ~/.ssh/config")
    parser.add_argument("-p", "--port", type=int, help="the SSH port")
    parser.add_argument("-i", "--key", type=Path, metavar="FILE", help="the private key to sign in with")
    parser.add_argument(
        "--accept-host-key",
        action="append",
        default=[],
        metavar="FINGERPRINT",
        help="trust an unknown host, without asking, if its key has this SHA256 fingerprint",
    )
    parser.add_argument("--save", metavar="NAME", help="save the connection under this name, once it has worked")
    parser.add_argument("--kind", choices=list(listing.KIND_NOUNS), help="only reports of this kind")
    parser.add_argument("--newest", action="store_true", help="only the newest report of each kind")
    parser.add_argument(
        "--tracy", action="store_true", help="also fetch Tracy's own capture, which ttviz does not read"
    )
    instead = parser.add_argument_group("instead of fetching").add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true", help="list the reports, and what a sync would fetch")
    instead.add_argument("--test", action="store_true", help="test the connection step by step")
    instead.add_argument("--summary", action="store_true", help="summarise one report on the host")
    instead.add_argument("--sql", metavar="QUERY", help="run a SELECT on one report's own tables, on the host")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    connection = _connection(arguments)
    if arguments.test:
        return _test(connection, arguments)
    with _answering(lambda secrets: dial.connect(connection, secrets), arguments.accept_host_key) as session:
        roots = listing.look(session)
        reports = [report for report in listing.require_reports(roots) if arguments.kind in (None, report.kind)]
        if not reports:
            noun = listing.KIND_NOUNS[arguments.kind]
            raise RemoteError(f"{arguments.target} holds no {noun} report. Leave out --kind, or give another folder.")
        output.note(*(text for root in roots for text in (root.problem, *root.notes)))
        _save(connection, arguments)
        reports = listing.newest(reports) if arguments.newest else reports
        if arguments.list:
            _list(reports, arguments)
        elif arguments.summary or arguments.sql is not None:
            _in_place(session, reports, arguments)
        else:
            return _sync(session, reports, arguments)
    return 0


def _connection(arguments: argparse.Namespace) -> Connection:
    name, _, path = arguments.target.partition(":")
    known = connections.available(is_shared=False)
    if arguments.target in known:
        connection = known[arguments.target]
    elif name in known:
        connection = replace(known[name], memory_root=path or "~", perf_root=path or "~")
    else:
        connection = connections.parse_target(arguments.target)
    # Paths are recorded with the report, and used again from another working directory.
    paths = {"key_file": arguments.key, "ssh_config": arguments.ssh_config}
    given: dict[str, Any] = {field: str(path.expanduser().absolute()) for field, path in paths.items() if path}
    given |= {"port": arguments.port, "name": arguments.save}
    return replace(connection, **{field: value for field, value in given.items() if value is not None})


def _save(connection: Connection, arguments: argparse.Namespace) -> None:
    if arguments.save and connection not in connections.saved():
        is_edit = arguments.target.partition(":")[0] == arguments.save
        connections.save(connection, replacing=arguments.save if is_edit else None)


def _answering(attempt: Callable[[dict[str, str]], T], accepted: Sequence[str]) -> T:
    """Tries again after each question. Secrets are read from the terminal only, never from arguments."""
    secrets: dict[str, str] = {}
    asked: list[str] = []
    while True:
        try:
            return attempt(secrets)
        except UnknownHost as unknown:
            _confirm(unknown, accepted)
            known_hosts.trust(unknown)
        except NeedsSecret as need:
            if not sys.stdin.isatty():
                raise RemoteError(f"{need} Run this in a terminal, or load a key into ssh-agent.") from need
            if asked.count(need.prompt) == _ATTEMPTS:
                raise RemoteError(f"{need} Check it, and try again.") from need
            asked.append(need.prompt)
            output.note(str(need))
            try:
                secrets[need.prompt] = getpass.getpass(f"{output.plain(need.prompt)}: ")
            except EOFError:
                secrets[need.prompt] = ""


def _confirm(unknown: UnknownHost, accepted: Sequence[str]) -> None:
    if unknown.fingerprint in accepted:
        return
    if accepted or not sys.stdin.isatty():
        advice = "That is not the fingerprint you gave. " if accepted else ""
        raise RemoteError(f"{unknown} {advice}If it is right, add --accept-host-key {unknown.fingerprint}")
    output.note(str(unknown), "Trust it? Type yes if the host's administrator confirms that fingerprint.")
    if sys.stdin.readline().strip().lower() not in ("y", "yes", unknown.fingerprint.lower()):
        raise RemoteError(f"{unknown.host} was not trusted, so nothing was sent to it. Confirm its key to go on.")


def _test(connection: Connection, arguments: argparse.Namespace) -> int:
    result = checkup.Checkup()

    def attempt(secrets: dict[str, str]) -> None:
        nonlocal result
        result = checkup.run(connection, secrets)
        if result.error:
            raise result.error

    try:
        _answering(attempt, arguments.accept_host_key)
    except RemoteError as error:
        result.steps[-1] = replace(result.steps[-1], message=str(error))
    if arguments.json:
        output.print_json([asdict(step) for step in result.steps])
    else:
        for step in result.steps:
            output.say(f"{step.outcome:8} {step.title}: {step.message}")
    if result.failure:
        raise RemoteError(result.failure.message)
    _save(connection, arguments)
    return 0


def _list(reports: Sequence[RemoteReport], arguments: argparse.Namespace) -> None:
    copies = listing.Copies()
    rows: list[dict[str, Any]] = [
        {
            "name": report.name,
            "kind": report.kind,
            "state": copies.state(report),
            "size_bytes": report.size_bytes,
            "bytes_to_fetch": sync.bytes_to_fetch(report, copies),
            "modified": report.modified,
            "folder": report.folder,
        }
        for report in reports
    ]
    if arguments.json:
        output.print_json(rows)
        return
    for row in rows:
        row |= {name: units.size(row[name]) for name in ("size_bytes", "bytes_to_fetch")}
        row["modified"] = f"{row['modified'].astimezone():%Y-%m-%d %H:%M}"
    titles = ["Name", "Kind", "State", "Size", "To fetch", "Modified", "Folder"]
    output.print_table(titles, [list(row.values()) for row in rows])


def _in_place(session: Session, reports: Sequence[RemoteReport], arguments: argparse.Namespace) -> None:
    if len(reports) > 1:
        raise RemoteError(
            f"{arguments.target} holds {len(reports)} reports: {units.listing([r.folder for r in reports], 3)}. "
            "Give the folder of one, or use --newest with --kind."
        )
    (report,) = reports
    output.note(in_place.caveat(report))
    if arguments.summary:
        _print_summary(in_place.summary(session, report), as_json=arguments.json)
        return
    result = in_place.query(session, report, arguments.sql)
    if arguments.json:
        output.print_json(result.records())
    else:
        output.print_table(result.columns, result.rows)
    output.note(result.cut)


def _print_summary(found: MemoryInPlace | TraceInPlace, *, as_json: bool) -> None:
    if as_json:
        output.print_json(found.as_json())
        return
    output.say(found.headline())
    if isinstance(found, MemoryInPlace):
        for title, rows in (("Peaks, between operations", found.peaks), ("Errors", found.errors)):
            if rows:
                output.write(f"\n{title}")
                output.print_records([row.as_json() for row in rows])
    elif found.op_codes:
        output.write("\nSlowest op codes")
        sums = [[code.op_code, code.ops, code.summed_kernel_us] for code in found.op_codes]
        output.print_table(["Op code", "Rows", "Summed kernel time (µs)"], sums)
    output.say()
    output.say(f"Tables for --sql: {', '.join(found.tables)}")


def _sync(session: Session, reports: Sequence[RemoteReport], arguments: argparse.Namespace) -> int:
    outcomes = sync.sync(session, reports, with_tracy=arguments.tracy)
    stored = [(outcome, copy) for outcome in outcomes for copy in outcome.reports]
    runs = {report.id: own.name for outcome in outcomes for own in outcome.runs for report in own.reports}
    if arguments.json:
        output.print_json(
            [
                {
                    "name": copy.name if copy else outcome.remote.name,
                    "kind": outcome.remote.kind,
                    "run": runs.get(copy.id) if copy else None,
                    "folder": outcome.remote.folder,
                    "files": str(copy.base) if copy else None,
                    "fetched_files": outcome.fetched_files if number == 0 else 0,
                    "fetched_bytes": outcome.fetched_bytes if number == 0 else 0,
                    "warnings": outcome.warnings,
                    "error": outcome.error,
                }
                for outcome in outcomes
                for number, copy in enumerate(outcome.reports or [None])
            ]
        )
    elif stored:
        rows = [
            [copy.name, copy.kind, runs.get(copy.id), units.size(copy.size_bytes), _moved(outcome)]
            for outcome, copy in stored
        ]
        output.print_table(["Name", "Kind", "Run", "Size", "Fetched"], rows)
    output.note(*(warning for outcome in outcomes for warning in outcome.warnings))
    if arguments.tracy:
        output.note(*(f"Tracy capture: {path}" for _, copy in stored for path in copy.base.glob("*.tracy")))
    errors = [f"ttviz: {outcome.error}" for outcome in outcomes if outcome.error]
    output.note(*errors)
    return BAD_INPUT if errors else 0


def _moved(outcome: sync.Synced) -> str:
    if not outcome.fetched_files:
        return "nothing; up to date"
    return f"{units.count(outcome.fetched_files, 'file')}, {units.size(outcome.fetched_bytes)}"
