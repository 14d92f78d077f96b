"""Cache parses on disk, keyed by a hash of the parser's identity and the text."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from cosy import progress
from cosy.errors import CosyError
from cosy.syntax.parse import WORD, Parse

_FILE = "parses-1.sqlite"  # the number is the version of the layout of `WORD`
_MOST_BYTES = 1 << 30
_SECONDS_TO_WAIT = 10
_CORRUPTION_CODES = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


def cache_folder() -> Path | None:
    """Return `COSY_CACHE`, or None if it is `off`. The default is in the user's cache folder."""
    if setting := os.environ.get("COSY_CACHE"):
        return None if setting.lower() == "off" else Path(setting).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "cosy"


def clear_cache() -> None:
    if (folder := cache_folder()) is None:
        return
    try:
        for name in (_FILE, f"{_FILE}-journal"):
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise CosyError(f"Cannot remove {error.filename}: {error.strerror}.") from None


class ParseCache:
    """An error in the cache costs time and one warning, but never stops the run."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / _FILE if folder else None

    def get(self, identity: str, texts: Iterable[str]) -> dict[str, Parse]:
        parses = {}

        def select(database: sqlite3.Connection) -> None:
            for text in texts:
                query = "SELECT words FROM parses WHERE key = ?"
                if row := database.execute(query, (_key(identity, text),)).fetchone():
                    # zlib checks its data, which SQLite does not: a bad row is parsed again.
                    with suppress(zlib.error):
                        parses[text] = Parse(text, np.frombuffer(zlib.decompress(row[0]), WORD))

        if self._path and os.path.exists(self._path):
            self._run(select)
        return parses

    def put(self, identity: str, parses: Sequence[Parse]) -> None:
        rows = [(_key(identity, p.text), zlib.compress(p.table.tobytes())) for p in parses]

        def insert(database: sqlite3.Connection) -> None:
            database.executemany("INSERT OR REPLACE INTO parses VALUES (?, ?)", rows)
            _evict_oldest(database)

        self._run(insert)

    def _run(self, work: Callable[[sqlite3.Connection], object]) -> None:
        if (path := self._path) is None:
            return
        try:
            try:
                _transact(path, work)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in _CORRUPTION_CODES:
                    raise
                progress.warn(f"The parse cache {path} is damaged, and is being rebuilt.")
                path.unlink(missing_ok=True)
                _transact(path, work)
        except (sqlite3.Error, OSError) as error:
            self._path = None
            progress.warn(
                f"Continuing without the parse cache {path} ({error}). Set COSY_CACHE to move it."
            )


def _key(identity: str, text: str) -> bytes:
    return hashlib.sha256(f"{identity}\n{text}".encode(errors="surrogatepass")).digest()


def _evict_oldest(database: sqlite3.Connection) -> None:
    """Evict the oldest quarter of a full cache. SQLite reuses the pages, which caps the file."""
    pages, free, page_size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    if (pages - free) * page_size > _MOST_BYTES:
        oldest_quarter = "SELECT (3 * min(rowid) + max(rowid)) / 4 FROM parses"
        database.execute(f"DELETE FROM parses WHERE rowid <= ({oldest_quarter})")


def _transact(path: Path, work: Callable[[sqlite3.Connection], object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, words BLOB)")
        work(database)
