"""A server's requests, through the gateway to its client."""

import asyncio
import json
from functools import partial

import pytest
from mcp import Client, MCPError, types
from support.either_era import speaking
from support.scripted import journal, read_only, scripted
from support.waiting import until

from shelf import Host, toy
from shelf.gateway import rounds

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("forked")]
newer_only = pytest.mark.parametrize("mode", ["auto"])
SIZE = types.ElicitResult(action="accept", content={"size": 3})


def replying(reply, asked=None):
    async def answer(context, params):
        if asked is not None:
            asked.append(params)
        return reply

    return answer


def heard_by_server(result):
    return json.loads(result.content[0].text)


async def test_the_answer_reaches_the_server_and_the_call_runs_once(through, tmp_path):
    calls, asked = tmp_path / "calls", []
    async with through(
        oven=scripted(tools=["question"], journal=calls), answer=replying(SIZE, asked)
    ) as client:
        result = await client.call_tool("oven__question", {})
    assert heard_by_server(result) == {"action": "accept", "content": {"size": 3}}
    assert [(q.message, q.requested_schema["required"]) for q in asked] == [
        ("oven asks: How large?", ["size"])
    ]
    assert journal(calls, "call") == ["question"]


@pytest.mark.parametrize("answer", [None, replying(types.ElicitResult(action="decline"))])
async def test_no_answer_is_a_decline(through, answer):
    async with through(s=scripted(tools=["question"]), answer=answer) as client:
        assert heard_by_server(await client.call_tool("s__question", {})) == {"action": "decline"}


@pytest.mark.parametrize("mode", ["legacy"])
async def test_a_client_is_asked_while_its_other_call_is_open(through, tmp_path):
    calls = tmp_path / "calls"
    async with through(
        s=scripted(tools=read_only("question", "stall"), journal=calls), answer=replying(SIZE)
    ) as client:
        other = asyncio.create_task(client.call_tool("s__stall", {}))
        await until(lambda: journal(calls, "call"))
        result = await client.call_tool("s__question", {})
        other.cancel()
    assert heard_by_server(result)["action"] == "accept"


async def test_a_server_of_the_newer_protocol_can_ask_too(through):
    hot = types.ElicitResult(action="accept", content={"degrees": 200})
    async with through(oven=toy("oven"), answer=replying(hot)) as client:
        result = await client.call_tool("oven__bake", {"count": 2})
    assert result.content[0].text == "Baking 2 cookies at 200 degrees."


async def send(client, **more):
    return await client.session.call_tool("s__question", {}, allow_input_required=True, **more)


@newer_only
async def test_a_stale_answer_does_not_repeat_the_call(through, tmp_path):
    calls = tmp_path / "calls"
    async with through(s=scripted(tools=["question"], journal=calls), answer=replying(SIZE)) as client:
        state = (await send(client)).request_state
        results = [
            await send(client, request_state=sent, input_responses={rounds.KEY: SIZE})
            for sent in (state, state)
        ]
    assert [result.is_error for result in results] == [False, True]
    assert journal(calls, "call") == ["question"]


@newer_only
async def test_a_question_that_is_never_answered_cancels_its_call(through, tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "ANSWER_SECONDS", 0.01)
    calls = tmp_path / "calls"
    async with through(s=scripted(tools=["question"], journal=calls), answer=replying(SIZE)) as client:
        before = journal(calls, "notice").count("notifications/cancelled")
        state = (await send(client)).request_state
        await until(lambda: journal(calls, "notice").count("notifications/cancelled") > before)
        assert "too late" in (await send(client, request_state=state)).content[0].text


FORM = {"type": "object", "properties": {"size": {"type": "integer", "default": 1}}}
TEXT = {"type": "text", "text": "Hello"}
ASKED = {
    "form": {
        "method": "elicitation/create",
        "params": {"mode": "form", "message": "?", "requestedSchema": FORM},
    },
    "url": {
        "method": "elicitation/create",
        "params": {"mode": "url", "message": "?", "url": "https://example.invalid/", "elicitationId": "e1"},
    },
    "sampling": {
        "method": "sampling/createMessage",
        "params": {
            "messages": [{"role": "user", "content": TEXT}],
            "maxTokens": 5,
            "systemPrompt": "Be brief.",
        },
    },
    "roots": {"method": "roots/list"},
}
REPLIES = {
    "form": {"action": "cancel"},
    "url": {"action": "accept"},
    "sampling": {"role": "assistant", "content": TEXT, "model": "m"},
    "roots": {"roots": [{"uri": "file:///clients"}]},
}


def answering_all(asked):
    """A client's options."""

    async def elicit(context, params):
        asked.append(params)
        return types.ElicitResult(**REPLIES[params.mode])

    async def sample(context, params):
        asked.append(params)
        return types.CreateMessageResult(**REPLIES["sampling"])

    async def roots(context):
        return types.ListRootsResult(**REPLIES["roots"])

    return {"answer": elicit, "can": {"sampling_callback": sample, "list_roots_callback": roots}}


async def ask(client, kind, server="s"):
    return heard_by_server(await client.call_tool(f"{server}__ask", {"request": ASKED[kind]}))


async def test_every_kind_of_request_passes_in_every_pairing(through, era):
    asked = []
    async with through(s=speaking(era, {"clientRoots": True}), **answering_all(asked)) as client:
        assert {kind: await ask(client, kind) for kind in ASKED} == REPLIES
    form, url, sampling = asked
    assert (form.message, form.requested_schema) == ("s asks: ?", FORM)
    assert (url.url, sampling.system_prompt) == ("https://example.invalid/", "Be brief.")


async def test_an_entrys_roots_win(through, era, tmp_path):
    async with through(s=speaking(era, {"roots": [str(tmp_path)]}), **answering_all([])) as client:
        assert [root["uri"] for root in (await ask(client, "roots"))["roots"]] == [tmp_path.as_uri()]


async def test_a_clients_roots_reach_no_server_whose_entry_does_not_ask_for_them(through, era):
    async with through(s=speaking(era), one_client=True, **answering_all([])) as client:
        assert await ask(client, "roots") == ({"roots": []} if era == "newer" else None)


async def test_a_question_that_the_client_cannot_take_is_declined(through, era):
    async with through(s=speaking(era)) as client:
        assert await ask(client, "form") == await ask(client, "url") == {"action": "decline"}


@pytest.mark.parametrize("for_gateway", [False, True])
async def test_only_a_gateways_host_declares_sampling(for_gateway, tmp_path):
    async with Host.from_config(
        {"s": speaking("older", journal=tmp_path / "j")}, for_gateway=for_gateway
    ) as host:
        assert (await host.dispatch("s__ask", {"request": ASKED["sampling"]})).text == "null"  # an error
    [declared] = [
        each["capabilities"] for each in journal(tmp_path / "j", "request") if "capabilities" in each
    ]
    assert declared.keys() == ({"elicitation", "sampling"} if for_gateway else {"elicitation"})


@newer_only
async def test_input_required_is_handed_through_and_its_state_fits_nothing_else(through, tmp_path):
    arguments, journals = {"request": ASKED["form"]}, {id: tmp_path / id for id in "ab"}
    servers = {id: speaking("newer", journal=path) for id, path in journals.items()}
    async with through(answer=replying(SIZE), **servers) as client:
        send = partial(client.session.call_tool, allow_input_required=True)
        needed = await send("a__ask", arguments)
        assert list(needed.input_requests) == ["own_key"]
        retry = partial(send, request_state=needed.request_state, input_responses={"own_key": SIZE})
        for name, given in (("b__ask", arguments), ("a__tell", arguments), ("a__ask", {})):
            with pytest.raises(MCPError, match="requestState"):
                await retry(name, given)
        assert heard_by_server(await retry("a__ask", arguments))["content"] == {"size": 3}
    calls = [each for path in journals.values() for each in journal(path, "request") if "name" in each]
    assert [call.get("requestState") for call in calls] == [None, "mine"]
    assert calls[0]["_meta"][types.CLIENT_CAPABILITIES_META_KEY].keys() == {"elicitation"}


async def test_a_question_that_could_be_anothers_is_declined(through, mode, tmp_path):
    asked, calls = [], tmp_path / "calls"
    async with (
        through(
            s=speaking("older", tools=read_only("stall"), journal=calls), **answering_all(asked)
        ) as client,
        Client(client.gateway.server, mode=mode, elicitation_callback=replying(SIZE, asked)) as other,
    ):
        stalled = asyncio.create_task(other.call_tool("s__stall", {}))
        await until(lambda: journal(calls, "call"))
        assert await ask(client, "form") == {"action": "decline"}
        assert await ask(client, "sampling") is await ask(client, "roots") is None  # errors
        stalled.cancel()
    assert asked == []


async def test_a_sole_client_is_asked_by_calls_that_overlap(through):
    async with through(
        s=speaking("older", {"clientRoots": True}), one_client=True, **answering_all([])
    ) as client:
        assert await asyncio.gather(*(ask(client, kind) for kind in ASKED)) == list(REPLIES.values())


@pytest.mark.parametrize("mode", ["legacy"])
async def test_the_end_of_a_visit_reaches_the_client_that_was_sent_there(through):
    done = {"method": "notifications/elicitation/complete", "params": {"elicitationId": "e1"}}
    async with through(s=speaking("older"), **answering_all([])) as client:
        await ask(client, "url")
        async with Client(client.gateway.server, mode="legacy") as other:
            await other.call_tool("s__tell", {"notices": [done]})
        await until(lambda: done["method"] in [notice.method for notice in client.notices])


def wanting_a_visit(**script):
    error = {"code": -32042, "message": "Sign in.", "data": {"elicitations": [ASKED["url"]["params"]]}}
    return speaking("older", tools=["t"], errors={"tools/call": error}, **script)


@pytest.mark.parametrize("mode", ["legacy"])
async def test_an_older_client_gets_the_error_that_asks_for_a_visit(through):
    async with through(s=wanting_a_visit()) as client:
        with pytest.raises(MCPError) as raised:
            await client.call_tool("s__t", {})
    assert (raised.value.code, raised.value.data) == (-32042, {"elicitations": [ASKED["url"]["params"]]})


@newer_only
@pytest.mark.parametrize(("actions", "sent"), [(None, 1), (["decline"], 1), (["accept", "decline"], 2)])
async def test_a_newer_client_is_shown_the_url_and_then_the_call_is_made_again(
    through, actions, sent, tmp_path
):
    async def visit(context, params):
        assert params.url == "https://example.invalid/"
        return types.ElicitResult(action=actions.pop(0))

    async with through(s=wanting_a_visit(journal=tmp_path / "j"), answer=actions and visit) as client:
        result = await client.call_tool("s__t", {})
    assert result.is_error and "visit: https://example.invalid/" in result.content[0].text and not actions
    assert [each["method"] for each in journal(tmp_path / "j", "request")].count("tools/call") == sent
