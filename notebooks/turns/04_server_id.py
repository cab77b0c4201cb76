from shelf.workbook.turns import expect

SERVERS = ["server-a", "server-b", "server-c"]
TAKERS = [
    ({"query": "cake"}, ["server-a", "server-b"], "`server-b` takes `lang`, but can do without it."),
    ({"query": "cake", "lang": "fr"}, ["server-b"], "A server has to know every argument."),
    ({"lang": 1}, ["server-c"], "`server-b` knows `lang`, but it requires `query`."),
    ({}, [], "Each of them requires something."),
    ({"query": "cake", "page": 2}, [], "No server knows `page`."),
]


def takers(takers, parameters):
    for arguments, wanted, why in TAKERS:
        try:
            given = takers(list(SERVERS), dict(parameters), dict(arguments))
        except KeyError as missing:
            expect(False, f"For {arguments} it raised a KeyError on {missing}. {why}")
        expect(given == wanted, f"For {arguments} it gave {given!r}, not {wanted}. {why}")


async def call_each(call_each, host):
    texts = await call_each(host, "search", {"query": "cake"})
    expect(isinstance(texts, dict), f"It gave {texts!r}, not a dict.")
    expect("server-b" in texts, "`server-b` is missing. It is stopped, and its result would say so.")
    expect(set(texts) == {"server-a", "server-b"}, f"It called {list(texts)}, but two servers have `search`.")
    for server_id, text in texts.items():
        wanted = (await host.call("search", {"query": "cake"}, server_id=server_id)).text
        expect(text == wanted, f"For {server_id} it gave {text!r}, not {wanted!r}.")
    counted = await call_each(host, "word_count", {"text": "two words"})
    expect(counted == {"toolbox": "2"}, f"For `word_count` it gave {counted!r}, not {{'toolbox': '2'}}.")
    hidden = await call_each(host, "reverse_text", {"text": "stressed"})
    expect(hidden == {}, f"`reverse_text` is on no list, but it gave {hidden!r}.")
