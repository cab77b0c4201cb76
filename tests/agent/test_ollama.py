import json

import anthropic
import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.endpoint import Endpoint, reply, say, use
from support.ollama import Ollama, as_the_model_sees
from support.scripted import scripted

from shelf import Conversation, Host, ModelError, Notice, Result, open_model, shelf_cost
from shelf.agent import ollama
from shelf.agent.loop import tool_result
from shelf.agent.ollama import OllamaTransport
from shelf.agent.replies import build_request, fetch_reply
from shelf.cli.main import run_command
from shelf.errors import UsageError
from shelf.workbook.asking import ask

pytestmark = pytest.mark.anyio

HELLO = [{"role": "user", "content": "Hi"}]
PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0x"}}
IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0K" * 25_000},
}


@pytest.fixture
def server(monkeypatch):
    with Ollama() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
        yield server


@pytest.fixture
async def host():
    entry = scripted({"autoApprove": ["*"]}, tools=["echo", "weigh"])
    async with Host.from_config({"mcpServers": {"a": entry}}) as host:
        yield host


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("::", "http://127.0.0.1:11434"),
        (' ":8000" ', "http://127.0.0.1:8000"),
        ("[::1]:8000", "http://[::1]:8000"),
        ("gpu.example", "http://gpu.example:11434"),
        ("http://gpu.example", "http://gpu.example:80"),
        ("https://gpu.example/ollama/", "https://gpu.example:443/ollama"),
    ],
)
def test_the_address_is_read_as_ollama_reads_it(monkeypatch, written, url):
    monkeypatch.setenv("OLLAMA_HOST", written)
    assert ollama.address() == url


@pytest.mark.parametrize("written", ["here:there", "ftp://here", "here:99999"])
def test_a_bad_address_names_its_variable(monkeypatch, written):
    monkeypatch.setenv("OLLAMA_HOST", written)
    with pytest.raises(UsageError, match="OLLAMA_HOST"):
        open_model("ollama:tiny")


def doctor(capsys, *words):
    return run_command(["doctor", *words]), capsys.readouterr().out


def test_doctor_says_how_to_start_it(capsys):
    status, out = doctor(capsys, "--model", "ollama:tiny")
    assert status == 1 and "not running" in out and "ollama serve" in out


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [
        ("tiny", 0, "is there and takes tools"),
        ("tinny", 1, "Did you mean 'tiny'?"),
        ("tinny", 1, "ollama pull tinny"),
        ("plain", 1, f"ollama pull {ollama.RECOMMENDED}"),
    ],
)
def test_doctor_checks_one_model(server, capsys, name, status, said):
    result = doctor(capsys, "--model", f"ollama:{name}")
    assert result[0] == status and said in result[1] and server.requests == []


def test_doctor_lists_the_models_that_take_tools(server):
    from shelf.workbook.doctor import ollama as check

    assert check().endswith("ollama:tiny, ollama:eyes:2b")


def test_something_else_at_the_address_is_named_as_that(monkeypatch):
    class Page(Endpoint):
        def handle(self, request, body):
            request.reply(200, b"<h1>Hello</h1>", "text/html")

    with Page() as page, pytest.raises(ModelError, match="did not answer as Ollama does"):
        monkeypatch.setenv("OLLAMA_HOST", page.url)
        open_model("ollama:tiny")


async def test_it_is_sent_no_key(server, host, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "SHELF_API_KEY"):
        monkeypatch.setenv(name, "fake-private")
    async with open_model("ollama:eyes:2b") as model:
        assert (await Conversation(host, model).ask("Hi")).text == "Done."
    assert server.requests[0]["model"] == "eyes:2b" and "fake-private" not in str(server.headers)


@pytest.mark.parametrize(("by_url", "counts_cache_apart"), [(False, False), (True, False), (False, True)])
async def test_a_long_chat_is_trimmed_by_the_host_and_never_by_ollama(
    server, host, by_url, counts_cache_apart
):
    events, server.counts_cache_apart = [], counts_cache_apart
    async with open_model("tiny", server.url) if by_url else open_model("ollama:tiny") as model:
        conversation = Conversation(host, model, on_event=events.append)
        for _ in range(12):
            assert (await conversation.ask("word " * 600)).problem is None
    assert server.read == [True] * 12
    assert 1 <= sum(isinstance(e, Notice) and "no longer sees the start" in e.text for e in events) <= 6


async def test_a_large_result_that_fits_is_kept_whole(server, host):
    server.replies = [reply(use("a__echo", text="hello"))]
    async with open_model("ollama:tiny") as model:
        conversation = Conversation(host, model)
        for text in ("word " * 2000, "And then?", "And then?"):
            await conversation.ask(text)
    assert server.requests[-1]["messages"][0]["content"] == "word " * 2000


async def test_an_attachment_that_fits_is_kept_whole(server, host):
    async with open_model("ollama:tiny") as model:
        await Conversation(host, model).ask("Sum it up.", attach=[Result.of("word " * 1000)])
    assert "word " * 1000 in json.dumps(server.requests) and server.read == [True]


@pytest.mark.parametrize(("name", "cuts_to_half"), [("tiny", False), ("tiny", True), ("eyes:2b", False)])
async def test_one_line_that_is_too_long_says_how_to_widen_the_window(server, host, name, cuts_to_half):
    server.cuts_to_half = cuts_to_half
    async with open_model(f"ollama:{name}") as model:
        with pytest.raises(ModelError, match=r"4,096 tokens.\n.*OLLAMA_CONTEXT_LENGTH"):
            await Conversation(host, model).ask("word " * 5000)
    assert server.requests == []


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.integers(1, 700), min_size=1, max_size=3), max_size=12),
    st.integers(1, 6),
    st.booleans(),
    st.booleans(),
)
async def test_no_reply_is_ever_written_from_part_of_a_prompt(turns, bytes_per_token, cuts_to_half, is_newer):
    server = Ollama(
        window=512, bytes_per_token=bytes_per_token, cuts_to_half=cuts_to_half, counts_cache_apart=is_newer
    )

    def answer(request):
        loaded = {"models": [{"name": "tiny", "context_length": server.window}]}
        content = server.respond(json.loads(request.content))[2] if request.content else loaded
        return httpx2.Response(200, json=content if isinstance(content, dict) else {})

    transport, messages = OllamaTransport(httpx2.MockTransport(answer), "http://x", False), []
    for sizes in turns:
        calls = [use("x") for _ in sizes]
        results = [tool_result(call, Result.of("x" * size)) for call, size in zip(calls, sizes, strict=True)]
        if len(sizes) > 1:
            messages += [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]
        else:
            messages.append({"role": "user", "content": "x" * sizes[0]})
        body = {"model": "tiny", "max_tokens": 1000, "stream": True, "messages": messages}
        await transport.handle_async_request(httpx2.Request("POST", "http://x/v1/messages", json=body))
    assert all(server.read)
    assert server.read or not turns or sum(turns[0]) > 30  # refusing everything would pass the first


@pytest.mark.parametrize(
    ("name", "block", "is_refused"),
    [("tiny", IMAGE, True), ("eyes:2b", IMAGE, False), ("eyes:2b", PDF, True)],
)
async def test_a_file_that_would_be_ignored_is_refused_even_to_a_bare_loop(server, name, block, is_refused):
    async with open_model(f"ollama:{name}") as model:
        sending = model.client.messages.create(
            model=name, max_tokens=9, messages=[{"role": "user", "content": [block]}]
        )
        if is_refused:
            with pytest.raises(anthropic.BadRequestError, match="can't read"):
                await sending
        else:
            assert (await sending).stop_reason == "end_turn"


async def test_the_apis_rules_hold_but_for_signed_thinking(server, host):
    server.replies = [reply({"type": "thinking", "thinking": "Hm."}, use("a__echo", text="hi"))]
    async with open_model("ollama:tiny") as model:
        assert (await Conversation(host, model).ask("Echo.")).text == "Done."
        with pytest.raises(ModelError, match="Tool names must be unique"):
            await ask(model, "Echo.", host.tools() * 2, None)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"tool_choice": {"type": "any"}}, "tool_choice"),  # which Ollama would ignore
        ({"messages": [*HELLO, {"role": "assistant", "content": "{"}]}, "prefill"),
    ],
)
async def test_what_claude_would_refuse_never_reaches_it(server, changes, complaint):
    async with open_model("ollama:tiny") as model:
        with pytest.raises(anthropic.BadRequestError, match=complaint):
            await model.client.messages.create(model="tiny", max_tokens=9, **{"messages": HELLO} | changes)


async def test_a_count_includes_what_was_cached(server):
    server.counts_cache_apart = True
    async with open_model("ollama:tiny") as model:
        counts = [await model.client.messages.count_tokens(model="tiny", messages=HELLO) for _ in range(2)]
    assert counts[0] == counts[1]


def ref(name, **more):
    return {"$ref": f"#/$defs/{name}", **more}


UNIT = {"type": "string", "enum": ["c", "f"]}
DEFINITIONS = {
    "Unit": UNIT | {"title": "Unit"},
    "Reading": {"type": "object", "properties": {"unit": ref("Unit")}, "required": ["unit"]},
    "Chain": {"type": "object", "properties": {"next": ref("Chain")}},
}
READING = {"type": "object", "properties": {"unit": UNIT}, "required": ["unit"]}


async def sent_tool(server, schema):
    tool = {"name": "t", "input_schema": {"type": "object", **schema}}
    async with open_model("ollama:tiny") as model:
        await fetch_reply(model, build_request(model, HELLO, [tool]))
    return server.requests[0]["tools"][0]


@pytest.mark.parametrize(
    ("parameter", "seen"),
    [
        (ref("Unit"), UNIT),
        (ref("Unit", description="Which."), UNIT | {"description": "Which."}),
        ({"allOf": [ref("Unit")]}, UNIT),
        ({"oneOf": [ref("Unit"), {"type": "null"}]}, {"anyOf": [UNIT, {"type": "null"}]}),
        ({"type": "array", "items": ref("Reading")}, {"type": "array", "items": READING}),
        (
            {"allOf": [ref("Reading"), {"properties": {"at": UNIT}, "required": ["at"]}]},
            {"type": "object", "properties": {"unit": UNIT, "at": UNIT}, "required": ["unit", "at"]},
        ),
        ({"const": "v1"}, {"enum": ["v1"]}),
        (
            {"type": "integer", "description": "How many.", "maximum": 9, "default": 1},
            {"type": "integer", "description": 'How many. {"maximum": 9, "default": 1}'},
        ),
        ({"additionalProperties": ref("Unit")}, {"description": json.dumps({"additionalProperties": UNIT})}),
        (ref("Chain"), {"type": "object", "properties": {"next": {"type": "object"}}}),
        (True, {}),
    ],
)
async def test_all_that_a_schema_says_reaches_the_model(server, parameter, seen):
    tool = await sent_tool(server, {"properties": {"p": parameter}, "$defs": DEFINITIONS})
    schema = tool["input_schema"]
    assert as_the_model_sees(schema) == schema == {"type": "object", "properties": {"p": seen}}


async def test_what_is_said_of_all_the_arguments_joins_the_tools_description(server):
    tool = await sent_tool(server, {"description": "Give a or b.", "additionalProperties": False})
    assert (tool["description"], tool["input_schema"]) == ("Give a or b.", {"type": "object"})


async def test_definitions_that_multiply_are_written_out_only_so_far(server):
    server.window = 100_000
    doubling = {f"D{n}": {"properties": {"a": ref(f"D{n + 1}"), "b": ref(f"D{n + 1}")}} for n in range(40)}
    properties = {"big": ref("D0"), "unit": ref("Unit")}
    tool = await sent_tool(server, {"properties": properties, "$defs": doubling | DEFINITIONS})
    schema = tool["input_schema"]
    assert schema["properties"]["unit"] == UNIT and len(json.dumps(schema)) < 20_000


async def test_search_mode_sends_only_the_tools_that_were_found(server, host):
    server.replies = [reply(use("search_tools", query="weigh"))]
    async with open_model("ollama:tiny") as model:
        await Conversation(host, model, search=True).ask("Weigh it.")
        cost = await shelf_cost(host.offered, model)
    before, after = ([tool["name"] for tool in request["tools"]] for request in server.requests)
    assert (before, after) == (["search_tools"], ["search_tools", "a__weigh"])
    assert "You can now call a__weigh" in json.dumps(server.requests[1]["messages"])
    assert cost.total > 0 and not cost.is_estimate


async def test_the_lessons_loop_asks_once_more_too(host, capsys):
    endpoint = Endpoint(reply(), reply(say("Done.")), reply(), reply())
    messages = await ask(endpoint.model(), "Go", host.tools(), None)
    assert len(messages) == 2 and "a__echo, a__weigh" in endpoint.requests[1]["messages"][-1]["content"]
    await ask(endpoint.model(), "Go", host.tools(), None)
    assert "empty, twice" in capsys.readouterr().out and len(endpoint.requests) == 4


@pytest.mark.parametrize("content", [None, [say("\n\n")], [{"type": "text"}]])
async def test_a_bare_loop_gets_no_null_and_no_blank_text(server, content):
    server.unstreamed = content
    async with open_model("ollama:tiny") as model:
        assert (await model.client.messages.create(model="tiny", max_tokens=9, messages=HELLO)).content == []
