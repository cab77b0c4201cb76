import asyncio
import gc
import json
import subprocess
import sys
import weakref
from contextlib import ExitStack, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.websockets import WebSocket
from support.endpoint import Endpoint, reply, say, use
from support.scripted import scripted
from support.waiting import until

from shelf.agent.budgets import Limits
from shelf.agent.conversation import Conversation
from shelf.agent.forms import fields_of
from shelf.agent.saved.saver import Saver
from shelf.agent.saved.store import Store
from shelf.app.channel import MAX_ABANDONED, Tabs, channel
from shelf.app.feed import MAX_ENTRIES, Feed
from shelf.app.forms import field_view, read_form
from shelf.app.masking import approval_pieces, mask_unfinished, outgoing
from shelf.app.state import AppState
from shelf.app.tab import Tab
from shelf.errors import ShelfError, UsageError
from shelf.host.client.repair import repair_schema
from shelf.host.host import Host
from shelf.host.secrets import MASK, Secret, Secrets
from shelf.host.tool import Unusable

pytestmark = pytest.mark.anyio

PLAIN = st.none() | st.booleans() | st.integers() | st.text(max_size=8)
DATA = st.recursive(PLAIN, lambda part: st.lists(part) | st.dictionaries(st.text(), part), max_leaves=8)
KEYWORDS = st.sampled_from(["type", "enum", "const", "anyOf", "oneOf", "items", "default", "title", "$ref"])
SCHEMAS = st.recursive(
    PLAIN | st.sampled_from(["string", "integer", "array", "boolean", "null", "#/properties/x"]),
    lambda part: st.lists(part, max_size=3) | st.dictionaries(KEYWORDS, part, max_size=3),
    max_leaves=8,
)


def secrets_of(*values):
    return Secrets(map(Secret, values))


@given(st.lists(st.text("789", min_size=8, max_size=10), min_size=1, max_size=2), st.data())
def test_no_part_of_a_secret_shows_while_text_arrives(secrets, data):
    known, text = secrets_of(*secrets), f"1 {data.draw(st.sampled_from(secrets))} 2"
    for length in range(len(text) + 1):
        assert not set(mask_unfinished(text[:length], known, is_cut_off=False)) & set("789")
    assert mask_unfinished(text, known, is_cut_off=False) == known.mask(text)


@given(st.dictionaries(st.text(), DATA))
def test_an_approval_reads_back_as_exactly_its_arguments(arguments):
    [piece] = outgoing(approval_pieces(arguments, Secrets()), Secrets())
    assert json.loads(piece["text"]) == arguments
    assert piece["text"].replace("\n", "").isprintable()


def test_an_approval_keeps_every_argument_and_tells_a_secret_from_its_mask():
    pieces = approval_pieces({"first-1": MASK, "12345678": 12345678}, secrets_of("first-1", "12345678"))
    shown = "".join("<secret>" if piece["kind"] == "secret" else piece["text"] for piece in pieces)
    assert " ".join(shown.split()) == f'{{ "<secret>": "{MASK}", "<secret>": <secret> }}'


@pytest.mark.parametrize(
    ("text", "shown"),
    [("?key=hush%2F12345", "?key=<yours>"), ("PASSWORD=postgres", "PASSWORD=<a secret>")],
)
def test_an_approval_marks_a_secret_in_any_spelling(text, shown):
    secrets = Secrets()
    secrets.add("yours", [Secret("hush/12345"), Secret("postgres", "PASSWORD")])
    pieces = approval_pieces({"x": text}, secrets)
    joined = "".join(f"<{each['text']}>" if each["kind"] == "secret" else each["text"] for each in pieces)
    assert json.loads(joined) == {"x": shown}


@given(st.dictionaries(KEYWORDS, SCHEMAS, max_size=3), st.text(max_size=5))
def test_any_schema_that_the_host_accepts_makes_a_form(schema, typed):
    try:
        [field] = fields_of(repair_schema({"properties": {"x": schema}})[0])
    except Unusable:
        return
    view = field_view(field)
    for text in [typed, *(choice["id"] for choice in view["choices"])]:
        try:
            assert list(read_form([field], {view["id"]: text})) == (["x"] if text else [])
        except UsageError as error:
            assert text == typed and ("'x' takes" in str(error) or view["choices"])


@pytest.mark.parametrize(
    ("schema", "typed", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "7", 7),
        ({"type": "boolean"}, ["false"], False),
        ({"enum": [1, 2]}, ["2"], 2),
        ({"oneOf": [{"const": "s", "title": "Small"}]}, ["Small"], "s"),
        ({"type": "array", "items": {"enum": ["a", "b", "c"]}}, ["a", "c"], ["a", "c"]),
        ({"type": "object"}, '{"a": [1]}', {"a": [1]}),
    ],
)
def test_a_field_gives_the_type_that_its_schema_asks_for(schema, typed, value):
    [field] = fields_of({"properties": {"x": schema}})
    view = field_view(field)
    if isinstance(typed, list):
        typed = " ".join(choice["id"] for choice in view["choices"] if choice["label"] in typed)
    assert read_form([field], {view["id"]: typed}) == {"x": value}


def test_a_feed_is_bounded_even_if_nobody_reads_it():
    feed = Feed()
    added = [feed.add("note") for _ in range(MAX_ENTRIES + 5)]
    assert feed.take_unsent() == added[5:]


def app_for(servers, model=None, **settings):
    host = Host.from_config({"mcpServers": servers}, wait=False)
    switches = {"toys": False, "search": False, "delegate": False}
    return AppState(host, model, limits=Limits(), allow=(), cleanup=ExitStack(), **switches, **settings)


async def test_abandoned_tabs_are_forgotten_and_the_empty_ones_first():
    tabs, made = Tabs(app_for({"a": scripted()})), []
    for n in range(3 * MAX_ABANDONED):
        async with tabs.watch("") as (_, tab):
            tab.has_been_used = n == 0
            made.append(weakref.ref(tab))
    await asyncio.sleep(0)
    gc.collect()
    assert made[0]() and sum(tab() is not None for tab in made) == MAX_ABANDONED


@pytest.mark.parametrize("terminal", ["leaves it alone", "has it open", "went on with it"])
async def test_a_closed_tab_frees_its_saved_conversation(terminal, tmp_path, monkeypatch):
    monkeypatch.setattr("shelf.app.channel.GRACE_SECONDS", 0)
    endpoint = Endpoint(reply(use("a__echo")), reply(say("Two.")), reply(say("Three.")))
    store = Store(tmp_path / "saved")
    app = app_for({"a": scripted(tools=["echo"])}, endpoint.model(), is_saving=True, store=store)
    tabs = Tabs(app)
    app.open()

    def take():
        with suppress(ShelfError):
            return Saver(store, app.host, 1)

    try:
        async with tabs.watch("") as (tab_id, tab):
            tab.ask("One.")
            await until(lambda: "approval" in [entry["kind"] for entry in tab.feed.entries.values()])
            assert not take()
        await until(lambda: not app.tasks.running)
        saver = take()
        assert not saver.past.unfinished.crashed
        if terminal == "went on with it":
            await Conversation(app.host, app.model, saver=saver).ask("From the terminal.")
        if terminal != "has it open":
            saver.close()

        async with tabs.watch(tab_id) as (_, tab):
            is_kept = terminal == "leaves it alone"
            assert not (is_kept and take())
            tab.ask("Back.")
            await until(lambda: tab.activity is None)
            assert tab.saved_id == (1 if is_kept else 2)
            assert ("One." in json.dumps(endpoint.requests[-1])) == is_kept
    finally:
        await app.close()


async def test_a_request_goes_on_without_a_slow_server_which_then_starts_a_new_conversation(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("shelf.app.tab.SLOW_SERVER_SECONDS", 0.01)
    slow = scripted(tools=["late"], wait_for=tmp_path / "awake")
    app = app_for({"slow": slow}, Endpoint(reply(say("Hello."))).model())
    tab = Tab(app)
    app.on_change = tab.shelf_changed
    app.open()
    try:
        tab.ask("Hi.")
        await until(lambda: tab.activity is None)
        (tmp_path / "awake").touch()
        await until(lambda: app.host.offered)
        texts = [entry["text"] for entry in tab.feed.entries.values() if "text" in entry]
    finally:
        await app.close()
    assert texts == [
        "Hi.",
        "Going on without what is still connecting: slow.",
        "The tool list has changed. New: slow__late.",
    ]


async def test_a_command_that_arrives_along_with_the_pages_leaving_is_carried_out():
    tabs, sent = Tabs(app_for({"a": scripted()})), []
    command = {"n": 1, "do": "switch", "name": "search", "on": True}
    arrived = [
        {"type": "websocket.connect"},
        {"type": "websocket.receive", "text": json.dumps(command)},
        {"type": "websocket.disconnect"},
    ]

    async def receive():
        return arrived.pop(0)

    async def send(message):
        sent.append(message)

    await channel(tabs, WebSocket({"type": "websocket", "query_string": b""}, receive, send))
    async with tabs.watch(json.loads(sent[1]["text"])["id"]) as (_, tab):
        assert tab.switches["search"]


def test_serving_the_page_needs_no_sdk():
    code = "import sys, shelf.app.server; print([n for n in ('mcp', 'anthropic') if n in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
