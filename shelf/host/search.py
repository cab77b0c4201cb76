"""Finding the few tools that a request needs on a crowded shelf.

SQLite's full-text index scores each tool by BM25: a word counts for more when few tools have it, and
when the tool's text is short. A tool then gains if the request holds its whole name, and if its server
has another good match. Only words are compared, so "picture" does not find "image".
"""

import functools
import heapq
import json
import sqlite3
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from shelf.errors import UsageError
from shelf.host.tool import Json, api_tool
from shelf.host.words import STOP_WORDS, keywords, spaced, spellings, words

# The tool that the agent offers to a model, and the gateway to its client.
FOUND_PER_SEARCH = 5

SEARCH = api_tool(
    "search_tools",
    "Search for tools that can do a task. Most tools stay out of view until a search finds them.",
    {
        "type": "object",
        "properties": {"query": {"type": "string", "description": "The task, in a few words."}},
        "required": ["query"],
    },
)

# What a word is worth in each part of a tool's text.
WEIGHTS = {"name": 4, "description": 1, "parameters": 0.5, "server": 1}
WHOLE_NAME_FACTOR = 2
SERVER_SHARE = 0.3

# Characters read from a request or one part of a tool's text. The rest is ignored.
LONGEST_TEXT = 4000
# Instructions open by saying what the server is for. More would drown each tool's own words.
LONGEST_ABOUT = 500
# One search scores at most this many tools, on this many of the request's rarest words.
MOST_TOOLS = 600
MOST_WORDS = 20

# Porter stemming makes "resizing" and "resize" one word. The scratch table lets us ask for a word's stem.
TABLES = f"""
    CREATE VIRTUAL TABLE tools USING fts5({", ".join(WEIGHTS)}, content='', tokenize='porter unicode61');
    CREATE VIRTUAL TABLE tool_stems USING fts5vocab(tools, row);
    CREATE VIRTUAL TABLE scratch USING fts5(word, content='', tokenize='porter unicode61');
    CREATE VIRTUAL TABLE scratch_stems USING fts5vocab(scratch, instance);
"""
# The "+" makes SQLite run the match once and filter it, instead of once for each listed tool.
SCORES = f"""
    SELECT rowid, -bm25(tools, {", ".join(map(str, WEIGHTS.values()))}) FROM tools
    WHERE tools MATCH ? AND +rowid IN (SELECT value FROM json_each(?))
"""


def read_query(arguments: Json) -> str:
    if not isinstance(query := arguments.get("query"), str):
        raise UsageError("'query' must be a string.")
    return query


class Entry(NamedTuple):
    server_id: str
    name: str
    description: str
    input_schema: Any
    about: str  # the server's instructions


class SearchIndex:
    """An index of a fixed list of tools, in memory. Any thread may use it, one at a time."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(TABLES)
        with self._db:
            insert = f"INSERT INTO tools(rowid, {', '.join(WEIGHTS)}) VALUES (?, ?, ?, ?, ?)"
            self._db.executemany(insert, _rows(entries))
        self._tools_with: dict[str, int] = dict(self._db.execute("SELECT term, doc FROM tool_stems"))
        self._servers = [entry.server_id for entry in entries]

        names = [words(entry.name[:LONGEST_TEXT]) for entry in entries]
        stems = self._stems({word for name in names for word in name} - STOP_WORDS)
        self._name_stems = [{stems[word] for word in name if word in stems} for name in names]
        self._called: dict[str, list[int]] = defaultdict(list)
        # Real names go in first, so that one tool's alias never comes before another's name.
        for position, entry in enumerate(entries):
            self._called[entry.name].append(position)
        for position, (server_id, name, *_) in enumerate(entries):
            for alias in (f"{server_id}__{name}", f"{server_id}::{name}", " ".join(names[position])):
                self._called[alias].append(position)

    def search(self, query: str, limit: int = 5) -> list[int]:
        """Positions in `entries`, best first. Tools that score the same keep their order."""
        request = query[:LONGEST_TEXT]
        stems = self._stems(keywords(request))
        asked = set(stems.values())
        scores = self._scores({stem: word for word, stem in stems.items() if stem in self._tools_with})
        for position in scores:
            # A request with every word of a name, as "read the file" has of read_file, likely means it.
            if self._name_stems[position] and self._name_stems[position] <= asked:
                scores[position] *= WHOLE_NAME_FACTOR
        best = self._named(query) + rank(scores, self._servers, limit)
        return list(dict.fromkeys(best))[: max(limit, 0)]

    def _named(self, query: str) -> list[int]:
        """The tools whose name is the whole request: as typed, then word for word."""
        labels = (query, query.strip(), " ".join(words(query[:LONGEST_TEXT])))
        return [position for label in labels if label for position in self._called.get(label, ())]

    def _stems(self, some_words: Iterable[str]) -> dict[str, str]:
        listed = list(some_words)
        try:
            self._db.executemany("INSERT INTO scratch(rowid, word) VALUES (?, ?)", enumerate(listed))
            return {
                listed[row]: stem for row, stem in self._db.execute("SELECT doc, term FROM scratch_stems")
            }
        finally:
            self._db.rollback()

    def _scores(self, word_by_stem: dict[str, str]) -> dict[int, float]:
        """The BM25 score of each tool that has any of the words."""
        # A word holds only letters and digits, so in quotes it can't be read as query syntax.
        counted = sorted((self._tools_with[stem], f'"{word}"') for stem, word in word_by_stem.items())
        if not counted:
            return {}
        # BM25 gives next to nothing for a word that half of the tools have, yet it is the slowest to score.
        too_common = max(len(self._servers) / 2, MOST_TOOLS)
        counted = [pair for pair in counted[:MOST_WORDS] if pair[0] <= too_common] or counted[:2]
        match = " OR ".join(term for _, term in counted)
        return dict(self._db.execute(SCORES, (match, json.dumps(self._shortlist(counted)))))

    def _shortlist(self, counted: list[tuple[int, str]]) -> list[int]:
        """The tools worth scoring, which on a shelf of ordinary size is every one."""
        if len(self._servers) <= MOST_TOOLS:
            return list(range(len(self._servers)))
        found: dict[int, None] = {}
        for match in _narrowest_first(counted):
            rows = self._db.execute(
                "SELECT rowid FROM tools WHERE tools MATCH ? LIMIT ?", (match, MOST_TOOLS)
            )
            found.update((position, None) for (position,) in rows)
            if len(found) >= MOST_TOOLS:
                break
        return list(found)[:MOST_TOOLS]


def rank(scores: dict[int, float], servers: Sequence[str], limit: int) -> list[int]:
    """The best positions. Tools work in families, so each gains a share of its server's best score."""
    best: dict[str, float] = defaultdict(float)
    for position, score in scores.items():
        best[servers[position]] = max(best[servers[position]], score)
    lifted = (
        (-(score + SERVER_SHARE * best[servers[position]]), position) for position, score in scores.items()
    )
    return [position for _, position in heapq.nsmallest(limit, lifted)]


def _narrowest_first(counted: list[tuple[int, str]]) -> Iterator[str]:
    """Matches that fill a shortlist: each rare word, then common words together, in names first."""
    room = MOST_TOOLS // 2
    common = []
    for count, term in counted:
        room -= count
        if room >= 0:
            yield term
        else:
            common.append(term)
    for size in range(min(len(common), 4), 0, -1):
        together = " AND ".join(common[:size])
        yield f"name: ({together})"
        yield together
    yield from common


def _rows(entries: Sequence[Entry]) -> Iterator[tuple[int, str, str, str, str]]:
    # Servers and parameter names repeat from tool to tool.
    @functools.cache
    def name_text(name: str) -> str:
        return " ".join(spellings(name[:LONGEST_TEXT]))

    @functools.cache
    def server_text(server_id: str, about: str) -> str:
        return f"{name_text(server_id)} {_prose(about[:LONGEST_ABOUT])}"

    for position, (server_id, name, description, schema, about) in enumerate(entries):
        parameters = " ".join(f"{name_text(key)} {text}" for key, text in _parameters(schema))
        yield (
            position,
            name_text(name),
            _prose(description),
            _prose(parameters),
            server_text(server_id, about),
        )


def _parameters(schema: Any) -> Iterator[tuple[str, str]]:
    """Each top-level parameter's name and description. A server may send a schema of any shape."""
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if isinstance(properties, dict):
        for name, details in properties.items():
            description = details.get("description") if isinstance(details, dict) else None
            yield str(name), description[:LONGEST_TEXT] if isinstance(description, str) else ""


def _prose(text: str) -> str:
    """Text that SQLite can split by itself, far faster than we could. It refuses halves of characters."""
    return spaced(text[:LONGEST_TEXT]).encode(errors="replace").decode()
