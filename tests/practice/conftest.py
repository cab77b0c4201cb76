"""Made-up tools, the toys' real ones, and a bare tool loop to try them in."""

import asyncio
import json
import runpy
from types import SimpleNamespace

import pytest

from shelf.agent.delegation import DELEGATE
from shelf.host.tool import api_tool
from shelf.practice import respond
from shelf.toys import script

TEXT, INTEGER, NUMBER, BOOLEAN = ({"type": kind} for kind in ("string", "integer", "number", "boolean"))
TEXTS, NUMBERS = {"type": "array", "items": TEXT}, {"type": "array", "items": NUMBER}
COUNT = INTEGER | {"description": "How many cookies to add or eat."}


def one_of(*values):
    return {"type": "string", "enum": list(values)}


def tool(name, description, required, /, **properties):
    schema = {"type": "object", "properties": properties, "required": required.split()}
    return {"name": name, "description": description, "input_schema": schema}


def cipher(server, how):
    description = f"Encode or decode a secret message with the {how}."
    return tool(
        f"{server}__secret_code", description, "message", message=TEXT, mode=one_of("encode", "decode")
    )


def jar(server, how):
    description, action = f"Add, eat or count cookies in a {how}.", one_of("add", "eat", "count")
    return tool(f"{server}__cookie_jar", description, "action", action=action, count=COUNT)


LESSON = [
    cipher("cookie-jar", "Caesar cipher, which shifts each letter by three"),
    jar("cookie-jar", "jar. It is held in memory and forgets them when the server stops"),
    cipher("toolbox", "Atbash cipher, which mirrors the alphabet"),
    tool("toolbox__word_count", "Count the words in a text.", "text", text=TEXT),
    tool("toolbox__reverse_text", "Reverse a text, so that it reads backwards.", "text", text=TEXT),
    tool("toolbox__do__thing", "Do the thing, and report that it is done.", ""),
    jar("durable-jar", "durable jar. It is saved on disk and remembers them across restarts"),
    tool("server-a__search", "Search the recipe book by title.", "query", query=TEXT),
    tool(
        "server-b__search", "Search the dictionary for a word.", "query", query=TEXT, lang=one_of("en", "fr")
    ),
    tool("oven__check_oven", "Check whether the cookies in the oven are done.", ""),
    tool("delegate", "Hand a task to a sub-agent with fewer tools.", "task tools", task=TEXT, tools=TEXTS),
]
UNIT = {"anyOf": [one_of("celsius", "fahrenheit"), {"type": "null"}]}
EVERYDAY = [
    tool("get_weather", "Get the current weather for a city.", "city", city=TEXT, unit=UNIT, days=INTEGER),
    tool("add", "Add two numbers.", "a b", a=NUMBER, b=NUMBER),
    tool("subtract", "Subtract b from a.", "a b", a=NUMBER, b=NUMBER),
    tool("multiply", "Multiply two numbers.", "a b", a=INTEGER, b=INTEGER),
    tool("average", "The mean of a list of numbers.", "values", values=NUMBERS),
    tool("create_note", "Save a new note.", "title", title=TEXT, body=TEXT, tags=TEXTS, pinned=BOOLEAN),
    tool("list_notes", "List the saved notes.", ""),
    tool("delete_note", "Delete a note by its id.", "note_id", note_id=INTEGER),
    tool("read_file", "Read the contents of a file.", "path", path=TEXT),
    tool("write_file", "Write text to a file.", "path content", path=TEXT, content=TEXT),
    tool("move_file", "Move or rename a file.", "source destination", source=TEXT, destination=TEXT),
    tool("list_directory", "List the files in a directory.", "path", path=TEXT, show_hidden=BOOLEAN),
    tool("get_current_time", "Get the current time in a time zone.", "timezone", timezone=TEXT),
    tool(
        "convert_time",
        "Convert a time between time zones.",
        "source_timezone time target_timezone",
        source_timezone=TEXT,
        time=TEXT,
        target_timezone=TEXT,
    ),
    tool("translate", "Translate text.", "text target_lang", text=TEXT, source_lang=TEXT, target_lang=TEXT),
    tool("webSearch", "Search the web.", "query", query=TEXT, limit=INTEGER),
    tool("send_email", "Send an email.", "to subject", to=TEXT, subject=TEXT, body=TEXT),
    tool("roll_dice", "Roll some dice.", "", dice=INTEGER, sides=INTEGER),
    tool(
        "set_light", "Turn a room's light on or off.", "room on", room=one_of("kitchen", "hall"), on=BOOLEAN
    ),
    tool("shopping__add_item", "Add an item to the shopping list.", "item", item=TEXT),
    tool("stock_price", "Look up the latest price of a stock.", "symbol", symbol=TEXT),
    tool("shout", "Return the text in upper case.", "text", text=TEXT),
]


def result_for(use, run):
    outcome = run(use["name"], use["input"])
    return {"type": "tool_result", "tool_use_id": use["id"]} | (
        outcome if isinstance(outcome, dict) else {"content": outcome}
    )


def converse(text, tools, run=lambda name, arguments: "ok", earlier=(), turns=6, **options):
    """Ask, and answer every call with `run`, until the model stops or the turns run out."""
    chat = SimpleNamespace(messages=[*earlier, {"role": "user", "content": text}], rounds=[], answer=None)
    while chat.answer is None and len(chat.rounds) < turns:
        body = {"model": "any", "max_tokens": 4096, "tools": tools, "messages": chat.messages, **options}
        status, _, reply = respond("/v1/messages", body)
        assert status == 200, reply
        content = json.loads(reply)["content"]
        chat.messages.append({"role": "assistant", "content": content})
        if content[0]["type"] == "text":
            chat.answer = content[0]["text"]
        else:
            chat.rounds.append([(use["name"], use["input"]) for use in content])
            chat.messages.append({"role": "user", "content": [result_for(use, run) for use in content]})
    return chat


@pytest.fixture
def ask():
    return converse


@pytest.fixture(scope="session")
def toy_tools():
    found = []
    for toy in (
        "cookie-jar",
        "toolbox",
        "durable-jar",
        "oven",
        "note-board",
        "server-a",
        "server-b",
        "catalog",
    ):
        module = runpy.run_path(str(script(toy)))
        server = module["catalog"](320) if toy == "catalog" else module["server"]
        listed = asyncio.run(server.list_tools())
        found += [api_tool(f"{toy}__{each.name}", each.description, each.parameters) for each in listed]
    records = ("invoice", "order", "payslip", "ticket", "newsletter")
    kept = [each for each in found if "catalog" not in each["name"] or each["name"].endswith(records)]
    return [*kept, DELEGATE]


@pytest.fixture
def lesson():
    return LESSON


@pytest.fixture
def everyday():
    return EVERYDAY


@pytest.fixture
def make_tool():
    return tool
