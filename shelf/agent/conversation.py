"""A conversation between a person and a model, with a host's tools: the loop, and all that hardens it."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial

from shelf.agent.approvals import Gate
from shelf.agent.budgets import Budget, BudgetSpent, Limits, tokens_used
from shelf.agent.delegation import MAX_DEPTH
from shelf.agent.events import Call, CallFinished, CallStarted, OnEvent, TextArrived, TurnStarted
from shelf.agent.history import ENDINGS, FINISHED, mend, sendable
from shelf.agent.loop import run_loop
from shelf.agent.models import Model
from shelf.agent.replies import build_request, fetch_reply
from shelf.agent.toolkit import Toolkit
from shelf.errors import UsageError
from shelf.host.host import Host
from shelf.host.questions import AskPerson
from shelf.host.results import Result
from shelf.host.tool import Json, Tool


@dataclass
class Answer:
    """What came of one request. `calls` and `budget` cover its sub-agents too."""

    budget: Budget
    calls: list[Call] = field(default_factory=list)
    text: str = ""
    stop_reason: str = ""  # the API's, or "budget"
    problem: str | None = None  # set unless the model finished its answer


@dataclass
class Conversation:
    host: Host
    model: Model
    _: KW_ONLY
    tools: Mapping[str, Tool] | None = (
        None  # name -> tool; by default, what the host offers at the first request
    )
    gate: Gate | None = None  # by default, one with nobody to ask
    limits: Limits = field(default_factory=Limits)
    search: bool = False
    delegate: bool = False
    ask_person: AskPerson | None = None
    on_event: OnEvent = lambda event: None
    system: str | None = None
    agent: str = "main"  # sub-agents are main/1, main/2, main/1/1

    messages: list[Json] = field(default_factory=list, init=False)
    _busy: bool = field(default=False, init=False)
    _sub_agents: int = field(default=0, init=False)

    async def ask(self, text: str) -> Answer:
        """Run one request to its end. If it is cancelled or fails, the conversation can still go on."""
        if not text.strip():
            raise UsageError("There is nothing to ask: the message is empty.")
        if self._busy:
            raise UsageError("This conversation is still answering. Wait for it, or start another.")
        self._busy = True
        try:
            if self.tools is None:
                await self.host.settled()
            return await self._within_time(text.encode("utf-8", "replace").decode("utf-8"))
        finally:
            self._busy = False

    async def _within_time(self, text: str) -> Answer:
        answer = Answer(Budget(self.limits))
        try:
            async with asyncio.timeout(self.limits.seconds) as deadline:
                await self._run(text, answer)
        except TimeoutError:
            if not deadline.expired():
                raise
            answer.stop_reason, answer.problem = "budget", str(BudgetSpent("seconds", self.limits.seconds))
        return answer

    async def _run(self, text: str, answer: Answer) -> None:
        self.tools = dict(self.host.offered if self.tools is None else self.tools)
        self.gate = self.gate or Gate(self.host)
        may_delegate = self.delegate and self.agent.count("/") < MAX_DEPTH
        start_sub_agent = partial(self._run_sub_agent, answer) if may_delegate else None
        toolkit = Toolkit(self.host, self.tools, self.gate, self.ask_person, self.search, start_sub_agent)
        results: dict[str, Result] = {}  # of the latest reply's calls
        running: dict[Call, asyncio.Task[Result] | None] = {}

        async def ask_model(messages: list[Json]) -> Json:
            results.clear()
            return await self._take_turn(messages, toolkit, answer)

        async def run_tool(block: Json) -> Result:
            call = Call(
                block["id"], block["name"], block["input"], self.agent, toolkit.tools.get(block["name"])
            )
            answer.calls.append(call)
            self.on_event(CallStarted(call))
            running[call] = asyncio.current_task()
            try:
                call.result = await toolkit.run(call, answer.budget)
                return call.result
            finally:
                del running[call]
                results[call.id] = call.result = call.result or interrupted(call)
                self.on_event(CallFinished(call))

        before, began = len(self.messages), time.monotonic()
        self.messages.append({"role": "user", "content": text})
        try:
            while answer.stop_reason in ("", "pause_turn"):
                # One turn more than the budget has, so that it is the budget that says stop.
                answer.stop_reason = await run_loop(self.messages, ask_model, run_tool, self.limits.turns + 1)
                mend(self.messages, results)
            if answer.stop_reason not in FINISHED:
                answer.problem = ENDINGS.get(answer.stop_reason, f"The model stopped: {answer.stop_reason}.")
        except BudgetSpent as spent:
            answer.stop_reason, answer.problem = "budget", str(spent)
        finally:
            for call, task in running.items():  # `gather` stops at the first to fail, and leaves the rest
                results[call.id] = call.result = interrupted(call)
                if task and not task.cancelling():
                    task.cancel()
            mend(self.messages, results)
            if len(self.messages) == before + 1:
                self.messages.pop()  # left unanswered, it would be acted on along with the next request
            answer.budget.seconds[self.agent] = time.monotonic() - began

    async def _take_turn(self, messages: list[Json], toolkit: Toolkit, answer: Answer) -> Json:
        answer.budget.take("turns", self.agent)
        request = build_request(self.model, messages, toolkit.definitions(), self.system)
        self.on_event(TurnStarted(self.agent, request))
        reply = await fetch_reply(
            self.model, request, lambda text: self.on_event(TextArrived(self.agent, text))
        )
        answer.budget.by_agent[self.agent]["tokens"] += tokens_used(reply.get("usage") or {})
        said = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        answer.text = answer.text + said if messages[-1]["role"] == "assistant" else said
        return sendable(reply)

    async def _run_sub_agent(self, parent: Answer, task: str, tools: Mapping[str, Tool]) -> Result:
        """The sub-agent shares its parent's gate and budget, so it can approve and spend no more."""
        self._sub_agents += 1
        sub_agent = replace(self, tools=tools, agent=f"{self.agent}/{self._sub_agents}")
        answer = Answer(parent.budget, parent.calls)
        await sub_agent._run(task, answer)
        report = "\n".join(filter(None, (answer.text, answer.problem)))
        return Result.of(report, is_error=answer.problem is not None)


def interrupted(call: Call) -> Result:
    what = "Its outcome is unknown: it may have run." if call.started else "It was not run."
    return Result.of(f"This call was interrupted. {what}", is_error=True)
