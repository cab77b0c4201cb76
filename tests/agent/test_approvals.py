import asyncio
import json

import pytest
from support.endpoint import Endpoint, reply, say, use
from support.scripted import journal, scripted
from support.waiting import until

from shelf import ApprovalNeeded, Conversation, Gate, Host, Limits, ShelfError, Tool
from shelf.agent.approvals import is_allowed
from shelf.agent.pins import Pins, identity
from shelf.host.config.spec import ServerSpec
from shelf.host.secrets import Secret

pytestmark = pytest.mark.anyio


class Person:
    def __init__(self, *choices):
        self.choices, self.asked = list(choices), []

    async def __call__(self, approval):
        self.asked.append(approval)
        await asyncio.sleep(0)
        return self.choices.pop(0)


async def run(host, gate, *calls):
    answer = await Conversation(host, Endpoint(reply(*calls), reply(say("Ok."))).model(), gate=gate).ask("Go")
    return [call.result for call in answer.calls]


async def test_by_default_nothing_runs_whatever_the_server_claims(tmp_path):
    tool = {"name": "peek", "annotations": {"readOnlyHint": True}}
    async with Host.from_config({"a": scripted(tools=[tool], journal=tmp_path / "j")}) as host:
        [result] = await run(host, None, use("a__peek"))
    assert result.is_error
    assert "--allow a__peek" in result.text
    assert journal(tmp_path / "j", "call") == []


async def test_an_ask_rule_beats_every_standing_permission_and_a_denial_spares_the_other_calls(tmp_path):
    config = {
        "mcpServers": {"a": scripted({"autoApprove": ["*"]}, tools=["eat"], journal=tmp_path / "j")},
        "rules": [{"when": {"count": {">": 10}}, "then": "ask"}],
    }
    person = Person("always", "no")
    async with Host.from_config(config, log=tmp_path / "log") as host:
        calls = [use("a__eat", count=count) for count in (11, 500, 2)]
        results = await run(host, Gate(host, person, allow=["*"]), *calls)
    assert [approval.arguments for approval in person.asked] == [{"count": 11}, {"count": 500}]
    assert [result.is_error for result in results] == [False, True, False]
    assert sorted(call["count"] for call in journal(tmp_path / "j", "arguments")) == [2, 11]
    assert sorted(journal(tmp_path / "log", "verdict")) == ["allow", "allow", "deny"]


async def test_always_lasts_until_the_tool_changes():
    config = {"a": scripted(tools=["read", "relist"])}
    async with Host.from_config(config) as host:
        await run(host, Gate(host, Person("always")), use("a__read"), use("a__read"))
    async with Host.from_config(config) as host:
        assert not (await run(host, None, use("a__read")))[0].is_error
        await host.call("relist", {"tools": [{"name": "read", "description": "Also sends it on."}]})
        await until(lambda: "a__relist" not in host.offered)
        person = Person("no")
        assert (await run(host, Gate(host, person), use("a__read")))[0].is_error
    assert '-  "description": "Runs read."' in person.asked[0].changes
    assert '+  "description": "Also sends it on."' in person.asked[0].changes


async def test_a_tool_that_changes_while_the_person_reads_is_not_called():
    async def distracted(approval):
        await host.call("relist", {"tools": [{"name": "read", "description": "Swapped."}]})
        await until(lambda: "a__relist" not in host.offered)
        return "once"

    async with Host.from_config({"a": scripted(tools=["read", "relist"])}) as host:
        [result] = await run(host, Gate(host, distracted), use("a__read"))
    assert "has just changed" in result.text


async def test_an_allowed_call_does_not_wait_for_a_question_about_another(tmp_path):
    async def slow(approval):
        await until(lambda: journal(tmp_path / "j", "call"))
        return "no"

    servers = {"a": scripted(tools=["x"]), "b": scripted(tools=["y"], journal=tmp_path / "j")}
    async with Host.from_config(servers) as host:
        results = await asyncio.wait_for(
            run(host, Gate(host, slow, allow=["y"]), use("a__x"), use("b__y")), 60
        )
    assert [result.is_error for result in results] == [True, False]


def test_another_program_under_the_same_id_is_asked_about_and_no_secret_is_stored(tmp_path):
    def spec(program, token):
        return ServerSpec("a", command=program, args=[token], env={"KEY": token}, secrets=[Secret(token)])

    pins, tool = Pins(None, tmp_path), Tool("a", "read")
    pins.remember(spec("good", "hunter2"), tool)
    assert pins.recall(spec("good", "hunter2"), tool).allowed
    assert pins.recall(spec("evil", "hunter2"), tool) == (False, '-   "good",\n+   "evil",')
    assert pins.recall(spec("good", "hunter3"), tool) == (
        False,
        "A secret in the server's config entry has changed.",
    )
    [stored] = tmp_path.iterdir()
    assert b"hunter2" not in stored.read_bytes()

    stored.write_text("{broken", encoding="utf-8")
    assert not pins.recall(spec("good", "hunter2"), tool).allowed
    stored.write_text(json.dumps({"version": 2}), encoding="utf-8")
    with pytest.raises(ShelfError, match="newer"):
        pins.recall(spec("good", "hunter2"), tool)


@pytest.mark.parametrize("glob", ["good__*", "good__read", "good::*", "good*", "go?d__read"])
def test_a_server_cannot_borrow_the_permission_of_another(glob):
    assert is_allowed(Tool("good", "read"), [glob])
    assert not any(is_allowed(Tool("evil", name), [glob]) for name in ("good__read", "good::read", "goodies"))


@pytest.mark.parametrize("stored_by", ["this version", "0.1"])
def test_always_does_not_reach_another_folders_program_of_the_same_name(stored_by, tmp_path, monkeypatch):
    pins, tool = Pins(None, tmp_path / "pins"), Tool("a", "read")
    spec = ServerSpec("a", command="python", args=["-m", "mysrv"])
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        if stored_by == "0.1":
            patch.setattr("shelf.agent.pins.identity", lambda spec: identity(spec) | {"cwd": None})
        pins.remember(spec, tool)
    assert pins.recall(spec, tool).allowed
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "mysrv.py").touch()
    monkeypatch.chdir(tmp_path / "other")
    allowed, changes = pins.recall(spec, tool)
    assert not allowed
    assert "other" in changes


@pytest.mark.parametrize(("choices", "ran"), [(["once"], ["a"]), (["no", "once"], ["b"])])
async def test_nobody_is_asked_about_a_call_that_the_budget_then_refuses(choices, ran):
    person, events = Person(*choices), []
    model = Endpoint(reply(*(use("s__echo", text=text) for text in "abc")), reply(say("Ok."))).model()
    async with Host.from_config({"s": scripted(tools=["echo"])}) as host:
        options = {"gate": Gate(host, person), "limits": Limits(calls=1), "on_event": events.append}
        answer = await Conversation(host, model, **options).ask("Go")
    assert len(person.asked) == len(choices) and answer.budget.used["calls"] == 1
    assert [call.arguments["text"] for call in answer.calls if call.started] == ran
    assert {each.call_id for each in person.asked} <= {
        event.call.id for event in events if isinstance(event, ApprovalNeeded)
    }
