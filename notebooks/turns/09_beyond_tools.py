from shelf.errors import AmbiguousTool
from shelf.host.resources import reader
from shelf.host.rulebook import Rulebook
from shelf.host.uris import is_hidden_uri, template_glob
from shelf.workbook.turns import expect


async def read_everywhere(read_everywhere, host):
    try:
        both = await read_everywhere(host, "file:///readme.txt")
    except AmbiguousTool:
        both = None
    expect(both is not None, "That read was refused, since it named no server. Pass `server_id`.")
    expect(isinstance(both, dict), f"It gave {both!r}, which is not a dict.")
    expect(set(both) == {"bakery", "garage"}, f"Its keys were {list(both)}, not the two servers' ids.")
    expect(all(isinstance(text, str) for text in both.values()), "Take the `.text` of each result.")
    expect(
        all(f"The {id} opens" in both[id] for id in both), f"It gave {both!r}. Ask each for its own readme."
    )
    one = await read_everywhere(host, "orders://today")
    expect(list(one) == ["bakery"], f"Only the bakery lists orders://today, but the keys were {list(one)}.")


def include(include):
    expect(isinstance(include, list), "Make it a list of globs.")
    globs = [template_glob(glob) for glob in include]
    for uri in ("file:///readme.txt", "recipes://scones", "recipes://next-weeks-special"):
        expect(not is_hidden_uri(uri, globs, []), f"That hides `{uri}`, which customers should see.")
    for uri in ("file:///secret/starter.txt", "file:///staff/rota.txt", "orders://today", "file:///new.txt"):
        expect(is_hidden_uri(uri, globs, []), f"That leaves `{uri}` in reach.")


def rule(rule):
    def allows(server_id, uri):
        decision = Rulebook([rule], "Your rule").decide(reader(server_id), {"uri": uri})
        return decision is not None and decision.verdict == "allow"

    for uri in ("recipes://scones", "recipes://flatbread"):
        expect(allows("bakery", uri), f"Reading `{uri}` from the bakery still needs approval.")
    for uri in ("orders://today", "file:///staff/rota.txt"):
        expect(not allows("bakery", uri), f"That allows `{uri}` too. Add a `when` on the argument `uri`.")
    expect(not allows("garage", "recipes://scones"), "That allows it on the garage too. Name the server.")
