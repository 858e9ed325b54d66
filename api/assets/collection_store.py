"""Stores a collection on disk, as an SQLite database and a directory of copied files.

A file is complete before a transaction adds its song, and is removed only after a transaction has deleted its song.
While a file has no song, the `loose` table lists it. Cleanup after a crash removes those orphans and no other files.
The names of the tables and columns are part of the stored format; `songs.place` is the song's sort index.
"""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from chiplane.base.errors import FileError

VERSION = 1
LOCK_TIMEOUT_SECONDS = 30.0  # for another process's transaction
# AUTOINCREMENT: an ID is never reused.
TABLES = (
    "soundtracks (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL)",
    """songs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, soundtrack INTEGER NOT NULL REFERENCES soundtracks,
        place INTEGER NOT NULL, name TEXT NOT NULL, seconds REAL NOT NULL, file TEXT NOT NULL UNIQUE
    )""",
    "loose (file TEXT PRIMARY KEY)",
)


class CollectionStore:
    """Keeps no file or connection open between calls, so threads and processes can share a directory."""

    def __init__(self, directory: Path) -> None:
        self.directory, self._songs_directory = directory, directory / "songs"
        with self.translate_errors():
            self._songs_directory.mkdir(parents=True, exist_ok=True)
        with self.open_transaction(write=False) as database:
            is_new = not self._read_version(database)
        if is_new:
            with self.open_transaction() as database:
                if not self._read_version(database):
                    for table in TABLES:
                        database.execute(f"CREATE TABLE {table}")
                    database.execute("CREATE INDEX songs_in_order ON songs (soundtrack, place)")
                    database.execute(f"PRAGMA user_version = {VERSION}")
        self.remove_orphan_files()

    def _read_version(self, database: sqlite3.Connection) -> int:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise FileError(f"{self.directory}: it is a collection of version {version}, which needs a newer chiplane")
        return version

    def get_file_path(self, file_name: str) -> Path:
        return self._songs_directory / os.path.basename(file_name)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise FileError(
                f"the collection in {self.directory}: {getattr(error, 'strerror', None) or error}"
            ) from None

    @contextmanager
    def open_transaction(self, write: bool = True) -> Iterator[sqlite3.Connection]:
        path = self.directory / "collection.db"
        with (
            self.translate_errors(),
            closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as database,
            database,
        ):
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database

    @contextmanager
    def _hold_copy_lock(self, operation: int) -> Iterator[None]:
        """Holds the copy lock, which is shared during a copy and exclusive during the removal of orphans."""
        with self.translate_errors(), (self.directory / "copying.lock").open("ab") as lock:
            fcntl.flock(lock, operation)
            yield

    @contextmanager
    def reserve_file(self, suffix: str) -> Iterator[str]:
        """Yields a new file name that is listed in `loose`. The caller writes and syncs the file, then unlists it.

        If the block raises while the name is still listed, the file is removed.
        """
        file_name = os.urandom(12).hex() + suffix
        try:
            with self._hold_copy_lock(fcntl.LOCK_SH):
                with self.open_transaction() as database:
                    database.execute("INSERT INTO loose VALUES (?)", (file_name,))
                yield file_name
        except BaseException:
            with suppress(FileError), self.open_transaction(write=False) as database:
                if database.execute("SELECT 1 FROM loose WHERE file = ?", (file_name,)).fetchone():
                    self.get_file_path(file_name).unlink(missing_ok=True)
            raise

    def fsync_file(self, file_name: str) -> None:
        """Flushes the file and its directory entry to disk."""
        for path in (self.get_file_path(file_name), self._songs_directory):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def remove_orphan_files(self) -> None:
        """Removes the files listed in `loose`. During a copy or after an I/O error, it leaves them for a later call."""
        with suppress(FileError), self._hold_copy_lock(fcntl.LOCK_EX | fcntl.LOCK_NB):
            with self.open_transaction(write=False) as database:
                orphans = database.execute("SELECT file FROM loose").fetchall()
            for (file_name,) in orphans:
                self.get_file_path(file_name).unlink(missing_ok=True)
            if orphans:
                with self.open_transaction() as database:
                    database.executemany("DELETE FROM loose WHERE file = ?", orphans)
