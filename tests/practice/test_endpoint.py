"""The request rules and the responses."""

import base64
import json
import subprocess
import sys

import anthropic
import httpx2
import pytest

from shelf import practice

pytestmark = pytest.mark.anyio

MARK = {"cache_control": {"type": "ephemeral"}}
USE = {"type": "tool_use", "id": "t1", "name": "ping", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "pong"}
HI = {"type": "text", "text": "hi"}
SERVER_CALL = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
SERVER_RESULT = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}


def tool(name="ping", schema=(), **more):
    return {"name": name, "input_schema": {"type": "object", **dict(schema)}, **more}


def history(*contents):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": content} for n, content in enumerate(contents)]}


def result_of(*content):
    return history("hi", [USE], [{**RESULT, "content": list(content)}])


def file(media_type, data=b"\x89PNG\r\n", kind="image"):
    data = base64.b64encode(data).decode() if isinstance(data, bytes) else data
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def post(changes, path="/v1/messages"):
    body = {"model": "any", "max_tokens": 100, "tools": [tool()], **history("hi"), **changes}
    status, _, content = practice.respond(path, body)
    return status, json.loads(content)


REFUSED = [
    *(({"tools": [tool(name)]}, "should match pattern") for name in ("a::b", "a.b", "", "a\n", "a" * 129)),
    ({"tools": [tool(), tool()]}, "tools: Tool names must be unique."),
    *(({"tools": [tool(schema={key: []})]}, "at the top level") for key in ("oneOf", "allOf", "anyOf")),
    ({"tools": [tool(schema={"type": "string"})]}, "should be 'object'"),
    ({"tools": [{"name": "a", "inputSchema": {}}]}, "input_schema: Field required"),
    ({"tools": [tool(schema={"properties": {"a b": {}}})]}, "Property keys should match pattern"),
    ({"tools": [tool(defer_loading=True)]}, "At least one tool"),
    ({"tools": [tool(), tool("b", defer_loading=True, **MARK)]}, "cannot have cache_control"),
    ({"tools": [tool(**MARK)], "system": [HI | MARK] * 2, **history([HI | MARK]), **MARK}, "Found 5"),
    ({"tool_choice": {"type": "tool", "name": "ping"}}, "not supported for this model"),
    ({"tool_choice": {"type": "any"}}, "not supported for this model"),
    ({"tool_choice": {"type": "required"}}, "tool_choice.type"),
    *((history("hi", last), "does not support prefill") for last in ("{", [HI])),
    (history("hi", []), "non-empty content"),
    ({"max_tokens": None}, "max_tokens: Field required"),
    (history(), "at least one message"),
    (history(""), "non-empty content"),
    (history("hi", [], "hi"), "non-empty content"),
    (history(" \n"), "must contain non-whitespace text"),
    (history([{"type": "text", "text": ""}]), "text content blocks must be non-empty"),
    (history(["hi"]), "valid dictionary"),
    (history("hi", [USE]), "ids were found without"),
    (history("hi", [USE], "hi"), "ids were found without"),
    (history("hi", [USE], [HI, RESULT]), "ids were found without"),
    (history("hi", [USE, {**USE, "id": "t2"}], [RESULT]), "immediately after: t2"),
    (history("hi", [USE], [RESULT, RESULT]), "single result"),
    (history("hi", [USE], [RESULT], [USE], [RESULT]), "ids must be unique"),
    (history([RESULT]), "unexpected `tool_use_id`"),
    (result_of({"type": "audio"}), "'audio' does not match"),
    (result_of(file("image/svg+xml", b"<svg/>")), "media_type"),
    (result_of(file("image/png", b"<svg/>")), "not a valid image/png"),
    (result_of(file("image/jpeg")), "not a valid image/jpeg"),
    (result_of(file("image/png", "data:image/png;base64,iVBORw0K")), "not valid base64"),
    (result_of(file("image/png", "iVBORw0Ké")), "not valid base64"),
    (result_of(file("audio/wav", b"RIFF....WAVE", "document")), "media_type"),
    (result_of(file("application/pdf", kind="document")), "not a valid application/pdf"),
    (result_of({"type": "text", "text": ""}), "non-empty"),
    (result_of({"type": "tool_reference", "tool_name": "other"}), "'other' not found"),
]
ACCEPTED = [
    {"tools": [tool("a" * 128, {"properties": {"a.b": {"anyOf": []}, "c": True}})]},
    {"system": "Be brief."},
    {"tools": [tool(**MARK)], "system": [HI | MARK], **history([HI | MARK]), **MARK},
    history("hi", [{"type": "thinking", "thinking": "", "signature": "s"}, USE], [RESULT, HI]),
    result_of(HI, file("image/png"), {"type": "tool_reference", "tool_name": "ping"}),
    result_of(),
    result_of(file("image/webp", b"RIFF\n\0\0\0WEBP"), file("application/pdf", b"%PDF-1.7", "document")),
    # A turn that the API paused is sent back as the last message.
    history("hi", [HI, SERVER_CALL]),
    history("hi", [SERVER_CALL, SERVER_RESULT, HI]),
]


@pytest.mark.parametrize(("changes", "complaint"), REFUSED)
def test_refused(changes, complaint):
    status, reply = post(changes)
    assert (status, reply["type"], reply["error"]["type"]) == (400, "error", "invalid_request_error")
    assert complaint in reply["error"]["message"]


@pytest.mark.parametrize("changes", ACCEPTED)
def test_accepted(changes):
    status, reply = post(changes)
    assert (status, reply["model"]) == (200, "practice")


def test_a_history_that_ends_with_an_answer_can_be_counted():
    assert post(history("hi", "Hello."), "/v1/messages/count_tokens")[0] == 200


def test_an_unknown_path_is_not_found():
    assert post({}, "/v1/models")[0] == 404


def test_max_tokens_cuts_the_answer():
    _, reply = post({"max_tokens": 5})
    assert (reply["stop_reason"], reply["usage"]["output_tokens"]) == ("max_tokens", 5)


def test_a_deferred_tool_costs_nothing_until_it_is_loaded():
    def count(changes):
        return post(changes, "/v1/messages/count_tokens")[1]["input_tokens"]

    tools = {"tools": [tool(), tool("big", description="word " * 800, defer_loading=True)]}
    assert count(tools) == count({})
    assert count(tools | result_of({"type": "tool_reference", "tool_name": "big"})) > 1000


@pytest.fixture
async def client():
    http = httpx2.AsyncClient(transport=practice.transport())
    async with anthropic.AsyncAnthropic(
        api_key="fake", base_url="http://127.0.0.1", http_client=http
    ) as made:
        yield made


@pytest.mark.parametrize("text", ["Encode 'a long, naïve \"message\"' with both ciphers", "Hello"])
async def test_plain_streamed_and_counted_replies_agree(client, lesson, text):
    request = {"model": "any", "tools": lesson, **history(text)}
    plain = await client.messages.create(max_tokens=500, **request)
    async with client.messages.stream(max_tokens=500, **request) as stream:
        streamed = await stream.get_final_message()
    assert streamed.model_dump(exclude_none=True) == plain.model_dump(exclude_none=True)
    assert (await client.messages.count_tokens(**request)).input_tokens == plain.usage.input_tokens


async def test_the_sdk_raises_its_usual_error(client):
    with pytest.raises(anthropic.BadRequestError, match="Tool names must be unique"):
        await client.messages.create(model="any", max_tokens=9, tools=[tool(), tool()], **history("hi"))


def test_importing_it_imports_no_sdk():
    code = "import sys, shelf.practice; print({'anthropic', 'httpx2', 'mcp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
