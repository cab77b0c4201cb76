"""Cut a request into steps, which run in turn, and a step into clauses, which run together."""

from collections.abc import Callable, Iterator

from shelf.practice import english
from shelf.practice.choosing import choose
from shelf.practice.reading import Phrase
from shelf.practice.tools import Shelf

JOINTS = ("and", ",", ";", ".", "?", "!", "\n")
PADDING = {*JOINTS, "also", "please", "just", "now", "first", "finally", "but"}


def cut(phrase: Phrase, starts_part: Callable[[int], bool]) -> Iterator[Phrase]:
    start = 0
    for at in range(1, len(phrase.tokens)):
        if starts_part(at):
            yield phrase.part(start, at)
            start = at
    yield phrase.part(start)


def trimmed(phrase: Phrase) -> Phrase:
    kept = [at for at, token in enumerate(phrase.tokens) if token.word not in PADDING]
    return phrase.part(kept[0], kept[-1] + 1) if kept else phrase.part(0, 0)


def steps(request: Phrase) -> list[Phrase]:
    def starts_step(at: int) -> bool:
        word = request.word(at)
        return word in ("then", "afterwards") or (word, request.word(at + 1)) == ("after", "that")

    markers = {"then": 1, "afterwards": 1, "after": 2}
    parts = list(cut(request, starts_step))
    parts[1:] = [part.part(markers[part.word(0)]) for part in parts[1:]]
    return [step for step in map(trimmed, parts) if step.tokens]


def clauses(step: Phrase, shelf: Shelf) -> list[Phrase]:
    """Most joints are inside a request, as in "add 2 and 3". A clause ends only where another begins."""
    found: list[Phrase] = []
    for piece in cut(step, lambda at: step.word(at) in JOINTS and step.word(at - 1) not in JOINTS):
        if is_prohibition(trimmed(piece), shelf):
            continue
        if found and not stands_apart(trimmed(found[-1]), piece, shelf):
            found[-1] += piece
        else:
            found.append(piece)
    return [trimmed(clause) for clause in found]


def is_verb(phrase: Phrase, shelf: Shelf) -> bool:
    return any(
        term in english.VERBS or any(tool.does(term) for tool in shelf.scores(term))
        for term in phrase.terms[:1]
        if term != "use"
    )


def is_prohibition(piece: Phrase, shelf: Shelf) -> bool:
    forbids = piece.word(0) in ("don't", "never") or (piece.word(0), piece.word(1)) == ("do", "not")
    return forbids and is_verb(piece, shelf)


def opens_request(phrase: Phrase, shelf: Shelf) -> bool:
    if phrase.word(0) in english.QUESTIONS:
        return True
    if phrase.lead > 0 or len(phrase.tokens) < 2:
        return False
    # In "with colour red and count 3", a parameter's name only looks like a verb.
    names = {p.name for term in phrase.terms[:1] for tool in shelf.scores(term) for p in tool.parameters}
    labels = phrase.tokens[0].kind == "pair" or (phrase.word(0) in names and not phrase.word(1))
    return is_verb(phrase, shelf) and not labels


def stands_apart(before: Phrase, piece: Phrase, shelf: Shelf) -> bool:
    after = trimmed(piece)
    if opens_request(after, shelf):
        if after.pronoun is not None:  # In "take 'x' and sign it", the first half only holds the value.
            return bool(choose(shelf, before, ()))
        return opens_request(before, shelf) or any(not f.missing() for f in choose(shelf, before, ()))
    if not piece.says("and") or not after.terms or after.tokens[after.lead].negated:
        return False
    # Without a verb, it takes another tool to make another request: "with the red pen and the blue pen".
    right = choose(shelf, after, ())
    if not right or not right[0].knows(after.tokens[after.lead]):
        return False
    label = after.tokens[0].key or after.word(0)
    return any(
        left.tool is not right[0].tool and all(each.name != label for each in left.tool.parameters)
        for left in choose(shelf, before, ())[:1]
    )
