"""The index that finds close matches: a hash of each word and pair of words, in SQLite's FTS5.

A look-up reads a bounded number of entries for each hash, the newest first, so its cost does not grow
with the memory.
"""

import math
import sqlite3
import zlib
from collections.abc import Collection, Iterable
from itertools import pairwise

import numpy as np

from bleuprint.memory.similarity import words

SCHEMA = "CREATE VIRTUAL TABLE keys USING fts5(hashes, content='', detail=none, columnsize=0, tokenize=ascii)"

_HITS_PER_KEY = 200
_MAX_KEYS = 160  # of one look-up
_LENGTHS = 256  # a row's id is its pair's id × this + its words, so that ranking needs no pair to be read


def add(database: sqlite3.Connection, sources: Iterable[tuple[int, str]]) -> None:
    """Takes each pair's id and source."""
    split = ((pair, words(source)) for pair, source in sources)
    rows = (
        (pair * _LENGTHS + min(len(found), _LENGTHS - 1), " ".join(_keys(found))) for pair, found in split
    )
    database.executemany("INSERT INTO keys (rowid, hashes) VALUES (?, ?)", rows)


def remove(database: sqlite3.Connection, pairs: Collection[int]) -> None:
    """FTS5 must be told the very hashes that a row has. They are read back, since `words` may have changed."""
    database.execute("CREATE VIRTUAL TABLE temp.stored_keys USING fts5vocab(main, keys, instance)")
    query = (
        f"SELECT doc, group_concat(term, ' ') FROM stored_keys WHERE doc / {_LENGTHS} IN ({{}}) GROUP BY doc"
    )
    rows = database.execute(query.format(",".join(map(str, pairs)))).fetchall()
    database.execute("DROP TABLE temp.stored_keys")
    database.executemany("INSERT INTO keys (keys, rowid, hashes) VALUES ('delete', ?, ?)", rows)
    database.execute("INSERT INTO keys (keys) VALUES ('optimize')")  # or the hashes would stay in the file


def nearest(database: sqlite3.Connection, source: str, count: int, last_id: int) -> list[int]:
    """The `count` pairs that share the most and the rarest words with `source`, for their length."""
    source_words, hits, weights = words(source), [], []
    query = "SELECT group_concat(rowid) FROM (SELECT rowid FROM keys(?) ORDER BY rowid DESC LIMIT ?)"
    for key in _keys(source_words)[:_MAX_KEYS]:
        if listed := database.execute(query, (key, _HITS_PER_KEY)).fetchone()[0]:
            found = np.fromstring(listed, np.int64, sep=",")
            searched = last_id if len(found) < _HITS_PER_KEY else last_id + 1 - found.min() // _LENGTHS
            hits.append(found)
            weights.append(math.log(1 + searched / len(found)))
    if not hits:
        return []
    rows, owners = np.unique(np.concatenate(hits), return_inverse=True)
    shared = np.bincount(owners, np.repeat(weights, list(map(len, hits))))
    scores = shared / (rows % _LENGTHS + len(source_words) + 2)
    return [int(row) // _LENGTHS for row in rows[scores.argsort(kind="stable")[-count:]]]


def _keys(source_words: list[str]) -> list[str]:
    """The first and the last word pair up with the edges, so that a short source finds its like."""
    texts = (text for pair in pairwise(["", *source_words, ""]) for text in (" ".join(pair), pair[1]) if text)
    return [f"{zlib.crc32(text.encode()):x}" for text in dict.fromkeys(texts)]
