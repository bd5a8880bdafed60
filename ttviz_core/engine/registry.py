"""What the engine knows of the subjects: only what each has registered."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Step:
    """Python that fills declared tables. `run` takes a `Job`.

    `roles` are the files that it cannot run without; while one is absent, its tables are empty.
    `needs` are the relations that it queries.
    """

    tables: tuple[str, ...]
    run: Callable[[Any], None]
    roles: tuple[str, ...]
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Derivation:
    """A step that may query any view, and so depends on every report. `run` takes a `Job` and the `Database`."""

    tables: tuple[str, ...]
    run: Callable[[Any, Any], None]
    roles: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A package with a `sql` folder. `reads` names the other subjects whose relations its own are built on.

    `supplied` tables come from the library, so they can change while a run is open.
    """

    package: Path
    steps: tuple[Step | Derivation, ...] = ()
    reads: tuple[str, ...] = ()
    supplied: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.package.name


def later(function: str) -> Callable[..., None]:
    """A step's function, named as `package.module:name` within ttviz. It is imported only if the step runs."""
    return lambda *given, **named: pkgutil.resolve_name(f"ttviz_core.{function}")(*given, **named)


SUBJECTS: list[Subject] = [Subject(package=Path(__file__).parent)]
STEP_BY_TABLE: dict[str, Step | Derivation] = {}
SUPPLIED: set[str] = set()


def register(*subjects: Subject) -> None:
    """Importing `ttviz_core` calls this, so it comes before any query."""
    for subject in subjects:
        SUBJECTS.append(subject)
        STEP_BY_TABLE.update({table: step for step in subject.steps for table in step.tables})
        SUPPLIED.update(subject.supplied)
