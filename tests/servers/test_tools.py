"""What the toys' tools do, in this process."""

import string

import pytest
from fastmcp import Client
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def ciphers(load):
    return load("cookie-jar").secret_code, load("toolbox").secret_code


async def listed(server):
    async with Client(server) as client:
        return {tool.name: tool for tool in await client.list_tools()}


def test_the_ciphers_differ(ciphers):
    caesar, atbash = ciphers
    assert caesar("meet me at dawn") == "phhw ph dw gdzq"
    assert atbash("meet me at dawn") == "nvvg nv zg wzdm"
    assert (caesar("Xyz, é1"), atbash("Xyz, é1")) == ("Abc, é1", "Cba, é1")


@given(message=st.text() | st.text(string.printable))
def test_decoding_undoes_encoding_and_only_letters_change(ciphers, message):
    for cipher in ciphers:
        encoded = cipher(message)
        assert cipher(encoded, "decode") == message
        for before, after in zip(message, encoded, strict=True):
            assert (before != after) == (before in string.ascii_letters)
            assert before.isupper() == after.isupper()


@pytest.mark.parametrize(("twin", "name"), [("toolbox", "secret_code"), ("durable-jar", "cookie_jar")])
async def test_twins_differ_only_in_their_descriptions(load, twin, name):
    first, second = [(await listed(load(server_id).server))[name] for server_id in ("cookie-jar", twin)]
    assert first.input_schema == second.input_schema
    assert first.description != second.description


@pytest.mark.parametrize("server_id", ["cookie-jar", "toolbox", "durable-jar", "server-a", "server-b"])
async def test_every_tool_and_parameter_is_described(load, server_id):
    tools = await listed(load(server_id).server)
    assert tools
    for tool in tools.values():
        assert tool.description
        assert all(each["description"] for each in tool.input_schema["properties"].values())


@pytest.mark.parametrize(
    ("action", "count", "message"),
    [
        ("eat", 3, "Can't eat 3: the jar holds 2."),
        ("add", -1, "greater than or equal to 0"),
        ("eat", -1, "greater than or equal to 0"),
        ("add", 10**30, "less than or equal to 1000000"),
    ],
)
async def test_a_refused_call_changes_nothing(load, action, count, message):
    async with Client(load("cookie-jar").server) as client:
        await client.call_tool("cookie_jar", {"action": "add", "count": 2})
        refused = await client.call_tool(
            "cookie_jar", {"action": action, "count": count}, raise_on_error=False
        )
        assert refused.is_error and message in refused.content[0].text
        assert (await client.call_tool("cookie_jar", {"action": "count"})).data == "The jar holds 2 cookies."


def test_the_two_searches_answer_differently(load):
    assert load("server-a").search("Cake") == "Recipes for 'Cake': Lemon cake"
    assert load("server-b").search("Cake", "fr") == "Dictionary entries for 'Cake' (fr): gâteau"
