"""The connection test: every step of a sync short of fetching, up to the first that fails."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ttviz_core.basics import units
from ttviz_core.remote import dial, listing, transfer
from ttviz_core.remote.connections import Connection
from ttviz_core.remote.errors import RemoteError
from ttviz_core.remote.session import Session

Outcome = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class CheckupStep:
    title: str
    outcome: Outcome
    message: str


@dataclass
class Checkup:
    """`error` is what ended the test early. It may be a question, to answer and then test again."""

    steps: list[CheckupStep] = field(default_factory=list)
    error: RemoteError | None = None

    @property
    def failure(self) -> CheckupStep | None:
        return next((step for step in self.steps if step.outcome == "failed"), None)


def withheld(connection: Connection, error: RemoteError) -> str:
    """What a shared server tells a visitor when it cannot connect. The reason can name its key files and SSH user."""
    logging.getLogger(__name__).warning("The connection %s failed: %s", connection.name, error)
    return f"This server could not connect to {connection.name}. Ask this server's operator: the reason is in its log."


def run(connection: Connection, secrets: Mapping[str, str] | None = None, *, is_shared: bool = False) -> Checkup:
    """When `is_shared`, the steps up to the sign-in say only whether they passed."""
    checkup = Checkup()
    current = ""

    def observe(title: str, found: str | None) -> None:
        nonlocal current
        current = title
        if found:
            checkup.steps.append(CheckupStep(title, "ok", "Passed." if is_shared else found))

    session = None
    try:
        with dial.connect(connection, secrets, observe) as session:
            checkup.steps += _abilities(session)
            current = "Folders"
            checkup.steps += [step for root in listing.look(session) for step in _folder(root)]
    except RemoteError as error:
        message = withheld(connection, error) if is_shared and session is None else str(error)
        checkup.steps.append(CheckupStep(current, "failed", message))
        checkup.error = error
    return checkup


def _abilities(session: Session) -> list[CheckupStep]:
    method = transfer.method(session)
    if method == "sftp":
        with session.sftp():  # Says what is missing, if SFTP is too.
            pass
    fetching = CheckupStep("Transfer", "ok" if method in ("zstd", "gzip") else "warning", transfer.METHODS[method])
    if "python3" in session.tools:
        return [fetching, CheckupStep("Query in place", "ok", "The host has python3.")]
    lack = "The host offers no python3, so reports must be synced to be read."
    return [fetching, CheckupStep("Query in place", "warning", lack)]


def _folder(root: listing.Root) -> list[CheckupStep]:
    nouns = [listing.KIND_NOUNS[kind] for kind in root.kinds]
    title = f"{nouns[0].capitalize()} folder" if len(nouns) == 1 else "Folder"
    counts = " and ".join(
        units.count(sum(report.kind == kind for report in root.reports), f"{listing.KIND_NOUNS[kind]} report")
        for kind in root.kinds
    )
    # A folder that is only empty will do once a run has written to it.
    outcome: Outcome = "ok" if root.reports else "warning" if root.is_readable else "failed"
    found = CheckupStep(title, outcome, root.problem or f"{counts} in {root.path}.")
    return [found, *(CheckupStep(title, "warning", note) for note in root.notes)]
