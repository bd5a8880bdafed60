"""Reading a SQLite file without changing it or its folder."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ttviz_core.basics import progress
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine import cache, copies
from ttviz_core.ingest import compression

if TYPE_CHECKING:
    import sqlite3

    import pyarrow

SIGNATURE = b"SQLite format 3\0"


def journals(path: Path) -> list[Path]:
    """Files that SQLite keeps beside a database while it is being written: beside the real file, not a link to it."""
    real = path.resolve() if path.is_symlink() else path
    candidates = (real.with_name(real.name + suffix) for suffix in ("-wal", "-journal"))
    return [journal for journal in candidates if journal.is_file() and journal.stat().st_size]


def journal_beside(path: Path, journal: Path) -> Path:
    """Where SQLite looks for such a journal of the database at `path`."""
    return path.with_name(f"{path.name}-{journal.name.rpartition('-')[2]}")


def _uri(path: Path) -> str:
    # Even a read-only connection creates files beside a WAL database, unless it is declared immutable.
    return f"{_settled(path).as_uri()}?immutable=1"


def _settled(path: Path) -> Path:
    """The database itself or, if it is compressed or has a journal, a cached copy that is neither."""
    try:
        with path.open("rb") as file:
            is_compressed = compression.codec(file.read(8))
    except OSError as error:
        raise ReportError(f"{path} can no longer be read: {first_line(error)}. Open the report again.") from error
    pending = journals(path)
    if not pending and not is_compressed:
        return path
    key = f"settled-{cache.fingerprint([path, *pending])}"
    return copies.kept(path, key, lambda folder: _settle(path, pending, folder)) / path.name


def _settle(path: Path, pending: list[Path], folder: Path) -> None:
    import sqlite3

    with path.open("rb") as file, (folder / path.name).open("wb") as copy:
        shutil.copyfileobj(compression.decompressed(file), copy)
    for journal in pending:
        # The writer removes its journal when it finishes.
        with suppress(FileNotFoundError):
            shutil.copyfile(journal, journal_beside(folder / path.name, journal))
    try:
        with closing(sqlite3.connect(folder / path.name)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise OSError(first_line(error)) from error
        raise


def _damaged(path: Path, error: Exception) -> ReportError:
    return ReportError(
        f"{path.name} in {path.parent.name} is damaged or cut short ({first_line(error)}). "
        "Copy it again once the run has finished."
    )


@contextmanager
def connect(path: Path) -> Iterator["sqlite3.Connection"]:
    import sqlite3

    try:
        with closing(sqlite3.connect(_uri(path), uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            yield connection
    except sqlite3.DatabaseError as error:
        raise _damaged(path, error) from error


def columns(connection: "sqlite3.Connection", table: str) -> set[str]:
    """Empty when the table is absent."""
    return {name.lower() for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def row_count(connection: "sqlite3.Connection", table: str) -> int:
    """An estimate for progress bars; counting would read the whole table."""
    import sqlite3

    try:
        return int(connection.execute(f"SELECT coalesce(max(rowid), 0) FROM {table}").fetchone()[0])
    except sqlite3.OperationalError:
        return 0


def integer_batches(path: Path, query: str, *, task: str, total: int) -> Iterator["pyarrow.Table"]:
    """Streams a query of integer columns as Arrow tables, several times faster than `sqlite3` can."""
    import adbc_driver_manager
    import adbc_driver_sqlite
    import pyarrow

    try:
        with (
            adbc_driver_sqlite.connect(_uri(path)) as database,
            adbc_driver_manager.AdbcConnection(database) as connection,
            adbc_driver_manager.AdbcStatement(connection) as statement,
        ):
            statement.set_options(**{adbc_driver_sqlite.StatementOptions.BATCH_ROWS.value: "131072"})
            statement.set_sql_query(query)
            done = 0
            with pyarrow.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
                if any(kind != pyarrow.int64() for kind in reader.schema.types):
                    raise pyarrow.ArrowInvalid("a column of integers holds other values")
                for batch in reader:
                    done += batch.num_rows
                    progress.report(task, done, total)
                    yield pyarrow.Table.from_batches([batch])
    except (adbc_driver_manager.Error, pyarrow.ArrowException, OSError) as error:
        raise _damaged(path, error) from error
