"""The judges of the "Your turn" cells in 02a_collision."""

from types import SimpleNamespace

from mcp.types import Tool

from shelf.workbook.turns import expect

PAIRS = [("work", "search"), ("work", "create_issue"), ("home", "search")]


def names_for(names_for):
    def named(pairs):
        names = list(names_for(list(pairs)))
        expect(len(names) == len(pairs), f"Give one name for each pair. For {pairs} it gave {names}.")
        expect(len(set(names)) == len(names), f"Two of these are the same: {names}.")
        return dict(zip(pairs, names, strict=True))

    today = named(PAIRS)
    for when, pairs in {
        "the servers answer in the other order": PAIRS[::-1],
        "`home` is down": PAIRS[:2],
    }.items():
        for (server_id, bare_name), name in named(pairs).items():
            expect(
                name == today[server_id, bare_name],
                f"Today `{server_id}`'s `{bare_name}` is called `{today[server_id, bare_name]}`. "
                f"Tomorrow {when}, and it is called `{name}`.",
            )


async def send(send):
    def route(server_id):
        async def call_tool(name, arguments=None, **_):
            return server_id, name, arguments

        return SimpleNamespace(call_tool=call_tool), Tool(name="search", input_schema={"type": "object"})

    routes = {f"{server_id}__search": route(server_id) for server_id in ("work", "home")}
    for meant in ("home", "work"):
        heard = await send(routes, SimpleNamespace(name=f"{meant}__search", input={"query": "cake"}))
        expect(isinstance(heard, tuple), "Await `call_tool`, and return what it gives.")
        server_id, name, arguments = heard
        expect(server_id == meant, f"The model called `{meant}__search`, and the call went to `{server_id}`.")
        expect(name == "search", f"The right server, but it has never heard of `{name}`.")
        expect(arguments == {"query": "cake"}, "Pass the call's input on as it is.")
