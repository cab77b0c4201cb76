"""Finding the few tools that a request needs on a crowded shelf.

SQLite's full-text index scores each tool by BM25: a word counts for more when few tools have it, and
when the tool's text is short. A tool then gains if the request holds its whole name, and if its server
has another good match. Only words are compared, so "picture" does not find "image".
"""

import sqlite3
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from shelf.errors import UsageError
from shelf.host.names import join_name
from shelf.host.tool import Json, Tool, api_tool
from shelf.host.words import STOP_WORDS, keywords, spaced, spellings, words

FOUND_PER_SEARCH = 5
# The tool that the agent offers to a model, and the gateway to its client.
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

# Porter stemming makes "resizing" and "resize" one word. The scratch table lets us ask for a word's stem.
TABLES = f"""
    CREATE VIRTUAL TABLE tools USING fts5({", ".join(WEIGHTS)}, content='', tokenize='porter unicode61');
    CREATE VIRTUAL TABLE scratch USING fts5(word, content='', tokenize='porter unicode61');
    CREATE VIRTUAL TABLE scratch_stems USING fts5vocab(scratch, instance);
"""
SCORES = f"SELECT rowid, -bm25(tools, {', '.join(map(str, WEIGHTS.values()))}) FROM tools WHERE tools MATCH ?"


def read_query(arguments: Json) -> str:
    if not isinstance(query := arguments.get("query"), str):
        raise UsageError("'query' must be a string.")
    return query


class SearchIndex:
    """An index of a fixed list of tools, in memory. Any thread may use it, one at a time."""

    def __init__(self, tools: Sequence[Tool], instructions: Mapping[str, str]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(TABLES)
        with self._db:
            insert = f"INSERT INTO tools(rowid, {', '.join(WEIGHTS)}) VALUES (?, ?, ?, ?, ?)"
            rows = ((n, *_texts(tool, instructions.get(tool.server_id, ""))) for n, tool in enumerate(tools))
            self._db.executemany(insert, rows)
        self._servers = [tool.server_id for tool in tools]

        names = [words(tool.name[:LONGEST_TEXT]) for tool in tools]
        stems = self._stems({word for name in names for word in name} - STOP_WORDS)
        self._name_stems = [{stems[word] for word in name if word in stems} for name in names]

        self._called: dict[str, list[int]] = defaultdict(list)
        # Real names go in first, so that one tool's alias never comes before another's name.
        for position, tool in enumerate(tools):
            self._called[tool.name].append(position)
        for position, tool in enumerate(tools):
            for alias in (join_name(tool.server_id, tool.name), tool.key, " ".join(names[position])):
                self._called[alias].append(position)

    def search(self, query: str, limit: int = 5) -> list[int]:
        """Positions in `tools`, best first. Tools that score the same keep their order."""
        request = query[:LONGEST_TEXT]
        asked = {stem: word for word, stem in self._stems(keywords(request)).items()}
        # A word holds only letters and digits, so in quotes it can't be read as query syntax.
        match = " OR ".join(f'"{word}"' for word in asked.values())
        scores: dict[int, float] = dict(self._db.execute(SCORES, [match])) if match else {}
        for position in scores:
            # A request with every word of a name, as "read the file" has of read_file, likely means it.
            if self._name_stems[position] and self._name_stems[position] <= asked.keys():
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


def rank(scores: dict[int, float], servers: Sequence[str], limit: int) -> list[int]:
    """The best positions. Tools work in families, so each gains a share of its server's best score."""
    best: dict[str, float] = defaultdict(float)
    for position, score in scores.items():
        best[servers[position]] = max(best[servers[position]], score)
    lifted = {position: score + SERVER_SHARE * best[servers[position]] for position, score in scores.items()}
    return sorted(lifted, key=lambda position: (-lifted[position], position))[:limit]


def _texts(tool: Tool, about: str) -> Iterator[str]:
    """The parts of a tool's text, in the order of WEIGHTS. Only top-level parameters count."""
    yield _spelled(tool.name)
    yield _prose(tool.description)
    parameters = tool.input_schema.get("properties", {}).items()
    yield _prose(" ".join(f"{_spelled(name)} {each.get('description', '')}" for name, each in parameters))
    yield f"{_spelled(tool.server_id)} {_prose(about[:LONGEST_ABOUT])}"


def _spelled(name: str) -> str:
    return " ".join(spellings(name[:LONGEST_TEXT]))


def _prose(text: str) -> str:
    """Text that SQLite can split by itself, far faster than we could. It refuses halves of characters."""
    return spaced(text[:LONGEST_TEXT]).encode(errors="replace").decode()
