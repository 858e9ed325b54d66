"""The music collection: soundtracks of songs, which are copies of the user's files."""

__lazy_modules__ = ["platformdirs"]

import os
from functools import partial
from itertools import count
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from platformdirs import user_data_path

from chiplane.api.assets.collection_copy import CopyItem, CopyJob
from chiplane.api.assets.collection_store import CollectionStore
from chiplane.api.assets.library import load_sampled_file
from chiplane.base import arguments
from chiplane.base.errors import ArgumentError, FileError
from chiplane.base.text import format_duration
from chiplane.drivers.pcm import cue

MAX_NAME_LENGTH = 1000  # characters
SOUNDTRACKS_QUERY = """
    SELECT soundtracks.id, soundtracks.name, count(songs.id), total(seconds)
    FROM soundtracks LEFT JOIN songs ON soundtrack = soundtracks.id {} GROUP BY soundtracks.id ORDER BY soundtracks.id
"""


class Soundtrack(NamedTuple):
    """An ordered list of songs in a collection.

    Attributes:
        id: Its ID, which never changes and is never reused.
        name: Its name.
        song_count: The number of its songs.
        seconds: Their total duration.
    """

    id: int
    name: str
    song_count: int
    seconds: float

    @property
    def time(self) -> str:
        """The duration as `m:ss` or `h:mm:ss`."""
        return format_duration(self.seconds)


class Song(NamedTuple):
    """A song in a collection.

    Attributes:
        id: Its ID, which never changes and is never reused.
        soundtrack: The ID of its soundtrack.
        name: Its name.
        seconds: Its duration.
        path: The collection's copy of its file.
    """

    id: int
    soundtrack: int
    name: str
    seconds: float
    path: Path

    @property
    def time(self) -> str:
        """The duration as `m:ss` or `h:mm:ss`."""
        return format_duration(self.seconds)

    @property
    def url(self) -> str:
        """The `st:<id>` URL that `AudioClip` takes."""
        return f"st:{self.id}"


def _validate_name(name: object) -> str:
    if not (isinstance(name, str) and name.strip() and len(name) <= MAX_NAME_LENGTH):
        raise ArgumentError(f"a name must be a string of 1 to {MAX_NAME_LENGTH:,} characters, not {name!r:.80}")
    return name.strip().encode(errors="replace").decode()  # a file name may contain surrogate escapes


def _validate_id(database: Connection, entity: str, id: int) -> int:
    """Returns `id` if the table of `entity` ("song" or "soundtrack") has that row."""
    id = arguments.validate_integer(f"a {entity}'s id", id, 0, 2**63 - 1)
    if not database.execute(f"SELECT 1 FROM {entity}s WHERE id = ?", (id,)).fetchone():
        raise ArgumentError(f"the collection has no {entity} {id}")
    return id


class Collection:
    """A persistent library of soundtracks. Each call is one transaction, so programs can share a collection.

    Every method that reads or writes the database raises `FileError` if that fails.

    Args:
        directory: Where it is stored; created if missing. The default is `chiplane/collection` in the user's data
            directory.

    Raises:
        FileError: The database cannot be opened, or requires a newer chiplane.

    Attributes:
        directory: The absolute path of its directory.
        copy_list: The items that `start_copy` will copy.
    """

    def __init__(self, directory: str | os.PathLike[str] | None = None) -> None:
        self.directory = user_data_path("chiplane") / "collection" if directory is None else Path(directory).absolute()
        self.copy_list: list[CopyItem] = []
        self._store = CollectionStore(self.directory)

    def soundtracks(self) -> list[Soundtrack]:
        """Returns all soundtracks, oldest first."""
        with self._store.open_transaction(write=False) as database:
            return [Soundtrack(*row) for row in database.execute(SOUNDTRACKS_QUERY.format(""))]

    def soundtrack(self, id: int) -> Soundtrack:
        """Looks up a soundtrack.

        Args:
            id: The soundtrack's ID.

        Returns:
            The soundtrack.

        Raises:
            ArgumentError: The soundtrack does not exist.
        """
        with self._store.open_transaction(write=False) as database:
            query = SOUNDTRACKS_QUERY.format("WHERE soundtracks.id = ?")
            return Soundtrack(*database.execute(query, (_validate_id(database, "soundtrack", id),)).fetchone())

    def songs(self, soundtrack: int) -> list[Song]:
        """Lists a soundtrack's songs.

        Args:
            soundtrack: The soundtrack's ID.

        Returns:
            The songs in playing order.

        Raises:
            ArgumentError: The soundtrack does not exist.
        """
        return self._query_songs("soundtrack", "soundtrack", soundtrack)

    def song(self, id: int) -> Song:
        """Looks up a song.

        Args:
            id: The song's ID.

        Returns:
            The song.

        Raises:
            ArgumentError: The song does not exist.
        """
        return self._query_songs("song", "id", id)[0]

    def _query_songs(self, entity: str, column: str, id: int) -> list[Song]:
        with self._store.open_transaction(write=False) as database:
            query = f"SELECT id, soundtrack, name, seconds, file FROM songs WHERE {column} = ? ORDER BY place"
            rows = database.execute(query, (_validate_id(database, entity, id),))
            return [Song._make([*row, self._store.get_file_path(file)]) for *row, file in rows]

    def add_soundtrack(self, name: str | None = None) -> int:
        """Creates an empty soundtrack.

        Args:
            name: 1 to 1,000 characters. The default is the first unused "Soundtrack N".

        Returns:
            The soundtrack's ID.

        Raises:
            ArgumentError: `name` is invalid.
        """
        with self._store.open_transaction() as database:
            if name is None:
                used_names = {name for (name,) in database.execute("SELECT name FROM soundtracks")}
                name = next(candidate for number in count(1) if (candidate := f"Soundtrack {number}") not in used_names)
            return database.execute("INSERT INTO soundtracks (name) VALUES (?)", (_validate_name(name),)).lastrowid or 0

    def rename_soundtrack(self, id: int, name: str) -> None:
        """Renames a soundtrack.

        Args:
            id: The soundtrack's ID.
            name: The new name, of 1 to 1,000 characters.

        Raises:
            ArgumentError: The soundtrack does not exist, or `name` is invalid.
        """
        self._rename_row("soundtrack", id, name)

    def rename_song(self, id: int, name: str) -> None:
        """Renames a song.

        Args:
            id: The song's ID.
            name: The new name, of 1 to 1,000 characters.

        Raises:
            ArgumentError: The song does not exist, or `name` is invalid.
        """
        self._rename_row("song", id, name)

    def _rename_row(self, entity: str, id: int, name: str) -> None:
        with self._store.open_transaction() as database:
            database.execute(
                f"UPDATE {entity}s SET name = ? WHERE id = ?",
                (_validate_name(name), _validate_id(database, entity, id)),
            )

    def move_song(self, id: int, by: int) -> None:
        """Moves a song within its soundtrack, stopping at either end.

        Args:
            id: The song's ID.
            by: The number of positions to move it towards the end, or towards the start if negative.

        Raises:
            ArgumentError: The song does not exist, or `by` is not an integer.
        """
        with self._store.open_transaction() as database:
            query = "SELECT id FROM songs WHERE soundtrack = (SELECT soundtrack FROM songs WHERE id = ?) ORDER BY place"
            song_ids = [song for (song,) in database.execute(query, (_validate_id(database, "song", id),))]
            index = song_ids.index(id)
            song_ids.insert(max(0, index + arguments.validate_integer("by", by, -(2**31), 2**31)), song_ids.pop(index))
            database.executemany("UPDATE songs SET place = ? WHERE id = ?", enumerate(song_ids))

    def delete_song(self, id: int) -> None:
        """Deletes a song and the collection's copy of its file. The original file is kept.

        Args:
            id: The song's ID.

        Raises:
            ArgumentError: The song does not exist.
        """
        self._delete_rows("song", "id", id)

    def delete_soundtrack(self, id: int) -> None:
        """Deletes a soundtrack and its songs. The original files are kept.

        Args:
            id: The soundtrack's ID.

        Raises:
            ArgumentError: The soundtrack does not exist.
        """
        self._delete_rows("soundtrack", "soundtrack", id)

    def _delete_rows(self, entity: str, column: str, id: int) -> None:
        with self._store.open_transaction() as database:
            key = (_validate_id(database, entity, id),)
            database.execute(f"INSERT INTO loose SELECT file FROM songs WHERE {column} = ?", key)
            database.execute(f"DELETE FROM songs WHERE {column} = ?", key)
            database.execute(f"DELETE FROM {entity}s WHERE id = ?", key)
        self._store.remove_orphan_files()

    def add_to_copy_list(
        self, path: str | os.PathLike[str], *, track: int | None = None, name: str | None = None
    ) -> None:
        """Validates a file and appends it to `copy_list`.

        Args:
            path: A file of sampled sound, or a cue sheet.
            track: The track of a cue sheet, 1 to 99. The default is every audio track.
            name: The song's name, of 1 to 1,000 characters. The default is its title, or else the file name or the
                track number.

        Raises:
            ArgumentError: `track` or `name` is invalid.
            FileError: The file is unreadable or not sampled sound, or has no such audio track.
        """
        file, sound = Path(path).absolute(), load_sampled_file(path)
        name = None if name is None else _validate_name(name)
        if sound.format == "cue":
            audio_tracks = [number for number, entry in enumerate(sound.tracks, 1) if entry.length]
            for number in audio_tracks if track is None else [arguments.validate_integer("track", track, 1, 99)]:
                recording = cue.get_track_recording(sound, number)
                title = name or _validate_name(
                    sound.tracks[number - 1].name.strip()[:MAX_NAME_LENGTH] or f"Track {number:02}"
                )
                self.copy_list.append(
                    CopyItem(file, title, "wav", 2 * recording.layout.channels * recording.frames, recording)
                )
        elif track not in (None, 1):
            raise FileError(f"{path}: there is no track {track}; it has only track 1")
        else:
            title = name or _validate_name(
                sound.tags.get("title", "").strip()[:MAX_NAME_LENGTH] or file.stem.strip() or file.name
            )
            self.copy_list.append(CopyItem(file, title, sound.format, file.stat().st_size, None))

    def clear_copy_list(self) -> None:
        """Empties `copy_list`."""
        self.copy_list = []

    def start_copy(self, soundtrack: int) -> CopyJob:
        """Starts to copy the items of `copy_list` in the background, and empties the list.

        Args:
            soundtrack: The ID of the soundtrack to append the songs to.

        Returns:
            The running job.

        Raises:
            ArgumentError: The soundtrack does not exist.
        """
        soundtrack = self.soundtrack(soundtrack).id
        items, self.copy_list = self.copy_list, []
        return CopyJob(self._store, items, partial(self._add_song, soundtrack))

    def _add_song(self, soundtrack: int, name: str, seconds: float, file: str) -> int:
        with self._store.open_transaction() as database:
            _validate_id(database, "soundtrack", soundtrack)
            database.execute("DELETE FROM loose WHERE file = ?", (file,))
            query = """
                INSERT INTO songs (soundtrack, place, name, seconds, file)
                SELECT ?1, coalesce(max(place) + 1, 0), ?2, ?3, ?4 FROM songs WHERE soundtrack = ?1
            """
            return database.execute(query, (soundtrack, name, seconds, file)).lastrowid or 0
