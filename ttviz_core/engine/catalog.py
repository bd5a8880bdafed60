"""Reads the `.sql` files into a catalog of relations, their dependencies and their descriptions.

    CREATE TABLE name (columns)   filled by a Python step (its subject's `registration.py`)
    CREATE TABLE name AS query    computed once and cached as Parquet
    CREATE VIEW / CREATE MACRO    evaluated by each query

A name without a leading `_` is public. `--:` lines before a statement describe the relation, and a `--:`
at the end of a line describes the column that the line ends with. A view that does not describe a column takes
the text of the nearest relation that it reads, or else that of `_shared_columns`.
"""

import functools
import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ttviz_core.basics import hardware
from ttviz_core.engine import parsing
from ttviz_core.engine.registry import SUBJECTS

Form = Literal["filled", "cached", "view", "macro"]

_STATEMENT = re.compile(r"^((?:--:[^\n]*\n)*)CREATE (TABLE|VIEW|MACRO) (\w+)(.*?);$", re.MULTILINE | re.DOTALL)
_COLUMN_DOC = re.compile(r'(\w+)"?,?\s+--: (.+)')
_COMMENT = re.compile(r"--(?<!\S--)[: ].*")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Relation:
    name: str
    form: Form
    subject: str
    body: str
    description: str
    commented_body: str

    @property
    def is_public(self) -> bool:
        return not self.name.startswith("_")

    @functools.cached_property
    def column_docs(self) -> dict[str, str]:
        return dict(_COLUMN_DOC.findall(self.commented_body))

    @functools.cached_property
    def needs(self) -> tuple[str, ...]:
        """The relations that its SQL names. A macro may name only private ones."""
        if self.form == "macro":
            return tuple(relation.name for relation in _mentioned(self.body) if not relation.is_public)
        return () if self.form == "filled" else references(self.body)

    @functools.cached_property
    def columns(self) -> dict[str, str]:
        """Declared names and types, for a filled table."""
        declarations = re.split(r",(?![^()]*\))", self.body.strip()[1:-1])
        return {name.strip('"'): kind for name, kind in (text.strip().split(None, 1) for text in declarations)}


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def pattern(path: Path | str) -> str:
    """DuckDB's readers take every path for a pattern. This one matches only the file itself."""
    return glob.escape(str(path))


def _constants() -> str:
    sizes = " ".join(f"WHEN '{dtype}' THEN {size / 1024}" for dtype, size in hardware.TILE_BYTES.items())
    return (
        f"CREATE MACRO _element_bytes(dtype) AS (CASE dtype {sizes} END)::DOUBLE;\n"
        f"CREATE MACRO _fidelity_level(fidelity) AS list_position({list(hardware.FIDELITIES)}, fidelity);\n"
        f"CREATE MACRO _stall_us() AS {hardware.STALL_US};\n"
        f"CREATE MACRO _reachable_pct() AS {hardware.REACHABLE_PCT};\n"
        f"CREATE MACRO _possible_pct() AS {hardware.POSSIBLE_PCT};\n"
    )


@functools.cache
def relations() -> dict[str, Relation]:
    files = [(subject.name, path) for subject in SUBJECTS for path in sorted(subject.package.glob("sql/*.sql"))]
    texts = [(subject, path.read_text(encoding="utf-8")) for subject, path in files]
    found: dict[str, Relation] = {}
    for subject, text in [*texts, ("engine", _constants())]:
        for doc, keyword, name, rest in _STATEMENT.findall(text):
            if name in found:
                raise ValueError(f"{name} is defined in {found[name].subject} and again in {subject}.")
            body = _COMMENT.sub("", rest).strip()
            form: Form = "macro"
            if keyword != "MACRO":
                table: Form = "filled" if body.startswith("(") else "cached"
                form = "view" if keyword == "VIEW" else table
                body = body.removeprefix("AS")
            description = " ".join(line.removeprefix("--:").strip() for line in doc.splitlines())
            found[name] = Relation(name, form, subject, body, description, rest)
    return found


def public_views() -> list[Relation]:
    return [relation for relation in relations().values() if relation.is_public]


def words(sql: str) -> set[str]:
    """Those of a user's query, in lower case."""
    return set(re.findall(r"\w+", sql.lower()))


def views_named(sql: str) -> list[Relation]:
    """The public views that a user's query may read."""
    own = words(sql)
    return [view for view in public_views() if view.name in own]


@functools.lru_cache(maxsize=1024)
def references(sql: str) -> tuple[str, ...]:
    """The relations that one of our own queries names, in order of mention."""
    mentioned = _mentioned(sql)
    # A private name can be nothing else, but `tensors` or `devices` may be a column.
    read = parsing.tables(sql) if any(relation.is_public for relation in mentioned) else set()
    return tuple(relation.name for relation in mentioned if not relation.is_public or relation.name in read)


def _mentioned(sql: str) -> list[Relation]:
    known = relations()
    return [known[word] for word in dict.fromkeys(_WORD.findall(sql)) if word in known]


def describe_column(column: str, *views: str) -> str | None:
    """What the column means in the first of these views that says, or in the relations behind them.

    Failing that, a name that has one meaning everywhere is described by it. One with several is never guessed.
    """
    nearest_first = list(views)
    for view in nearest_first:
        relation = relations()[view]
        if column in relation.column_docs:
            return relation.column_docs[column]
        if column not in relations()["_shared_columns"].column_docs:
            nearest_first += [name for name in relation.needs if name not in nearest_first]
    texts = {relation.column_docs[column] for relation in relations().values() if column in relation.column_docs}
    return relations()["_shared_columns"].column_docs.get(column) or (texts.pop() if len(texts) == 1 else None)
