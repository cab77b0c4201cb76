import base64
import json

import pytest
from mcp import types
from support.scripted import scripted

from shelf import Host, Result
from shelf.host.results import MAX_RESULT_CHARS
from shelf.host.secrets import MASK
from shelf.practice.validation import check_content

pytestmark = pytest.mark.anyio


def encoded(data):
    return base64.b64encode(data).decode()


def png(height=1):
    return encoded(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (1).to_bytes(4) + height.to_bytes(4) + b"\x08\2\0\0\0")


def text(words):
    return {"type": "text", "text": words}


def image(data, kind="image/png"):
    return {"type": "image", "data": data, "mimeType": kind}


def resource(**fields):
    return {"type": "resource", "resource": {"uri": "file:///notes"} | fields}


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def give():
    async def give(*content, **rest):
        result = await host.dispatch("a__give", {"result": {"content": list(content)} | rest})
        check_content(result.content, "result", "tool_result", ())
        return result

    async with Host.from_config({"a": scripted(tools=["give"])}) as host:
        yield give


@pytest.mark.parametrize(
    ("item", "words"),
    [
        (text(" \n"), "returned nothing"),
        (
            {"type": "audio", "data": encoded(b"RIFF0000WAVE"), "mimeType": "audio/wav"},
            "audio (audio/wav, 12 bytes)",
        ),
        (image(encoded(b"<svg/>"), "image/svg+xml"), "<svg/>"),
        (image(encoded(b"BM"), "image/bmp"), "left out this image (image/bmp"),
        (image("not base64!"), "not valid base64"),
        (image(png(9000)), "8,000 pixels"),
        (image("A" * 6_000_000), "too large"),
        ({"type": "resource_link", "uri": "file:///big", "name": "Big"}, "file:///big: Big"),
        (resource(text="Buy milk"), "file:///notes]\nBuy milk"),
        (resource(blob=encoded("é".encode()), mimeType="text/plain"), "é"),
        (resource(blob=encoded("é".encode("utf-8-sig")), mimeType="text/plain"), "]\né"),
        (resource(blob=encoded("é".encode("utf-16")), mimeType="text/plain"), "not UTF-8"),
        (resource(blob=encoded("é".encode("cp1252")), mimeType="text/plain"), "not UTF-8"),
        (resource(blob=encoded(b"PK")), "left out this resource file:///notes"),
        ({"type": "hologram", "of": "a cat"}, "a cat"),
        ({"type": "text", "text": {"n": 7}}, "'n': 7"),
        ({"text": "no type"}, "no type"),
        ("a bare string", "a bare string"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
async def test_what_cannot_pass_is_described(give, item, words):
    result = await give(item)
    assert [block["type"] for block in result.content] == ["text"]
    assert words in result.text
    assert not result.is_error


async def test_images_and_documents_pass_under_the_type_of_their_bytes(give):
    result = await give(text("See:"), image(png(), "image/jpeg"), resource(blob=encoded(b"%PDF-1.7")))
    assert result.text == "See:\n[image: image/png]\n[document: application/pdf]"
    assert result.content[1]["source"]["data"] == png()
    assert result.raw.content[1].mime_type == "image/jpeg"


async def test_an_error_holds_only_text(give):
    result = await give(image(png()), isError=True)
    assert result.is_error
    assert result.content == [text("[image: image/png]")]


async def test_structured_content_is_shown_once(give):
    data = {"city": 'São "P"', "rain": True, "mm": 3}
    assert json.loads((await give(structuredContent=data)).text) == data
    assert (await give(text(json.dumps(data)), structuredContent=data)).text == json.dumps(data)
    assert (await give(text("hi"), structuredContent={"result": "hi"})).text == "hi"
    assert (await give(text("One city."), structuredContent={"mm": 3})).text == 'One city.\n{"mm": 3}'


async def test_a_file_that_is_repeated_as_structured_content_does_not_become_text(give):
    result = await give(image(png()), structuredContent={"content": [image(png())]})
    assert result.text == "[image: image/png]"


async def test_files_that_are_too_large_together_are_cut(give, monkeypatch):
    monkeypatch.setattr("shelf.host.results.MAX_ALL_FILES_CHARS", 2 * len(png()))
    assert "first 2 of 3 files" in (await give(*[image(png())] * 3)).text


async def test_too_much_is_cut_with_a_note_and_kept_in_raw(give):
    result = await give(text("x" * 300_000), text("y"), *[image(png())] * 25)
    assert result.content[0] == text("x" * MAX_RESULT_CHARS)
    assert "100,000 of 300,001 characters" in result.text
    assert "20 of 25 files" in result.text
    assert len(result.raw.content) == 27


@pytest.mark.parametrize(
    ("content", "rest", "words"),
    [
        ([text("hi")], {"isError": None, "_meta": []}, "hi"),
        ([text("hi") | {"annotations": {"priority": 5}}], {}, "hi"),
        ([{"type": "image", "data": png()}], {}, "[image: image/png]"),
        (
            [image(encoded(b"GIF89a\1\0\1\0\xff\xff\xff").replace("/", "_").rstrip("="))],
            {},
            "[image: image/gif]",
        ),
        ([], {"structuredContent": [1]}, '{"result": [1]}'),
        ([], {"toolResult": "hi"}, '{"toolResult": "hi"}'),
        ([text("Page 13.")], {"structuredContent": {"left": 3}}, 'Page 13.\n{"left": 3}'),
        ([text("It is 3.5.")], {"structuredContent": {"mm": 3.5}}, 'It is 3.5.\n{"mm": 3.5}'),
    ],
)
async def test_a_flaw_beside_the_answer_does_not_cost_the_answer(give, content, rest, words):
    result = await give(*content, **rest)
    assert (result.text, result.is_error) == (words, False)


@pytest.mark.parametrize("height", [8000, 8001])
async def test_an_image_too_tall_for_the_api_is_described_in_any_format(give, height):
    thumbnail = b"\xff\xe1\0\x0b" + b"\xff\xc0\0\x11\x08\xff\xff\xff\xff"
    webp = b"RIFF\0\0\0\0WEBP"
    for data in (
        b"\xff\xd8" + thumbnail + b"\xff\xc2\0\x11\x08" + height.to_bytes(2) + b"\0\1",
        b"GIF89a\1\0" + height.to_bytes(2, "little"),
        webp + b"VP8 " + bytes(10) + b"\1\0" + height.to_bytes(2, "little"),
        webp + b"VP8L" + bytes(5) + ((height - 1) << 14).to_bytes(4, "little"),
        webp + b"VP8X" + bytes(11) + (height - 1).to_bytes(3, "little"),
    ):
        [block] = (await give(image(encoded(data + bytes(32))))).content
        assert block["type"] == ("image" if height == 8000 else "text")


@pytest.mark.parametrize(
    ("said", "structured", "is_dropped"),
    [
        (["Checked 3 items"], {"failed": 3}, False),
        (["3"], {"failed": 3}, False),
        (['{"ok": 1}'], {"ok": True}, False),
        (['{"a": 1}'], {"a": 1, "b": None}, False),
        (["Here:", '{\n "b": 2, "a": 1}'], {"a": 1, "b": 2}, True),
        (["3"], {"result": 3}, True),
        (["3"], {"result": "3"}, True),
        (["a", "b"], {"result": ["a", "b"]}, True),
        (["a file"], {"content": "a file"}, True),
    ],
)
async def test_structured_content_is_dropped_only_if_the_text_holds_the_same_json(
    give, said, structured, is_dropped
):
    result = await give(*map(text, said), structuredContent=structured)
    assert result.text == "\n".join(said if is_dropped else [*said, json.dumps(structured)])


@pytest.mark.parametrize(
    "item", [text("PIN 4711"), resource(text="PIN 4711"), {"type": "hologram", "of": "PIN 4711"}]
)
@pytest.mark.parametrize("flaw", [{}, {"priority": 5}])
async def test_what_is_for_the_person_is_kept_from_the_model(give, item, flaw):
    both = text("Done") | {"annotations": {"audience": ["user", "assistant"]}}
    result = await give(both, item | {"annotations": {"audience": ["user"]} | flaw})
    assert result.text.startswith("Done\n[The server marked")
    assert "4711" not in result.text
    assert "4711" in result.for_person[0]["text"]


async def test_a_prompts_message_for_the_person_is_kept_from_the_model():
    private = text("PIN 4711") | {"annotations": {"audience": ["user"]}}
    raw = types.GetPromptResult.model_validate({"messages": [{"role": "user", "content": private}]})
    result = Result.from_reply("prompts/get", raw, whole=True, server_id="a")
    assert "4711" in result.text
    assert "4711" not in json.dumps(result.messages)


async def test_a_person_gets_the_whole_result():
    content = [text("x" * 250_000), text("PIN") | {"annotations": {"audience": ["user"]}}]
    async with Host.from_config({"a": scripted(tools=["give"])}) as host:
        assert (await host.call("give", {"result": {"content": content}})).text == "x" * 250_000 + "\nPIN"


async def test_secrets_are_masked_in_results_and_settings_are_not():
    env = {"TOKEN": "hunter2/and+more", "PASSWORD": "postgres", "TZ": "Europe/London"}
    said = " ".join(env.values())
    tools = [{"name": "give", "description": "Uses hunter2/and+more."}]
    async with Host.from_config({"a": scripted({"env": env}, tools=tools)}) as host:
        assert host.tools()[0]["description"] == f"Uses {MASK}."
        for is_error, shown in (
            (True, f"{MASK} {MASK} Europe/London"),
            (False, f"{MASK} postgres Europe/London"),
        ):
            given = {"content": [text(said)], "structuredContent": {"result": said}, "isError": is_error}
            result = await host.dispatch("a__give", {"result": given})
            assert result.text == shown
            assert "hunter2" not in result.raw.model_dump_json()
