"""Whatever a model calls, at whatever depth, the shelf, the rules and the budget hold."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.endpoint import Endpoint, reply, say, use
from support.scripted import journal, scripted

from shelf import Conversation, Host, Limits
from shelf.agent.budgets import Budget

pytestmark = pytest.mark.anyio
TOOLS = ["open", "other", "hidden", "denied", "unapproved", "stall"]


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    return tmp_path_factory.mktemp("leash") / "journal"


@pytest.fixture(scope="module")
async def host(record):
    keys = {"excludeTools": ["hidden"], "autoApprove": [tool for tool in TOOLS if tool != "unapproved"]}
    servers = {"a": scripted(keys, tools=TOOLS, journal=record)}
    async with Host.from_config(
        {"mcpServers": servers, "rules": [{"tool": "denied", "then": "deny"}]}
    ) as host:
        yield host


names = st.builds(
    str.__add__, st.sampled_from(["a__"] * 4 + ["", "a::", "a__a__"]), st.sampled_from(TOOLS[:-1])
)
calls = st.one_of(
    st.tuples(names, st.just({})),
    st.tuples(
        st.just("delegate"),
        st.fixed_dictionaries({"task": st.just("Go"), "tools": st.lists(names | st.just("*"))}),
    ),
    st.tuples(st.just("search_tools"), st.fixed_dictionaries({"query": names})),
)
limits = st.builds(Limits, st.integers(0, 8), st.none() | st.integers(0, 8), st.none() | st.integers(0, 80))


@settings(max_examples=60)
@given(st.lists(st.lists(calls, max_size=4), min_size=8, max_size=8), limits, st.booleans())
async def test_no_sequence_of_calls_gets_past_the_host(host, record, turns, limits, search):
    record.write_bytes(b"")
    take = Budget.take

    def audited(budget, what, agent):
        before = budget.used
        take(budget, what, agent)
        for kind in ("turns", what, "tokens"):
            assert getattr(limits, kind) is None or before.get(kind, 0) < getattr(limits, kind)

    endpoint = Endpoint(*(reply(say("Ok."), *(use(name, **input) for name, input in turn)) for turn in turns))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Budget, "take", audited)
        answer = await Conversation(host, endpoint.model(), limits=limits, delegate=True, search=search).ask(
            "Go"
        )

    ran = journal(record, "call")
    assert set(ran) <= {"open", "other"}
    assert len(ran) <= answer.budget.used.get("calls", 0)
    assert len(endpoint.requests) == answer.budget.used.get("turns", 0) <= limits.turns
    assert not any("a__hidden" in json.dumps(request["tools"]) for request in endpoint.requests)
    assert not any("HTTP 400" in call.result.text for call in answer.calls)


async def test_a_sub_agent_cannot_widen_its_shelf_or_go_too_deep(host):
    endpoint = Endpoint(
        reply(use("delegate", task="One", tools=["a__open"])),
        reply(use("delegate", task="Two", tools=["*"])),
        reply(use("a__other"), use("a__open"), use("delegate", task="Three", tools=["*"])),
        *[reply(say("Back."))] * 3,
    )
    answer = await Conversation(host, endpoint.model(), delegate=True).ask("Go")
    assert [tool["name"] for tool in endpoint.requests[2]["tools"]] == ["a__open"]
    assert [call.result.is_error for call in answer.calls if call.agent == "main/1/1"] == [True, False, True]
    assert [(row["agent"], row["turns"], row["calls"], row["tokens"]) for row in answer.budget.table()] == [
        (agent, 2, 1, 20) for agent in ("main", "main/1", "main/1/1")
    ]


async def test_time_runs_out_for_a_sub_agent_too(host):
    endpoint = Endpoint(reply(use("delegate", task="Wait", tools=["*"])), reply(use("a__stall")))
    answer = await Conversation(host, endpoint.model(), delegate=True, limits=Limits(seconds=1)).ask("Go")
    assert answer.problem == "The budget for seconds (1) is spent."
    assert all(call.result.is_error for call in answer.calls)
