"""One agent's work on one request: the tool loop, and all that hardens it."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from shelf.agent.approvals import Gate
from shelf.agent.budgets import Budget, BudgetSpent
from shelf.agent.events import ReplyFinished
from shelf.agent.finding import SEARCH, deferred
from shelf.agent.host_tools import host_tools
from shelf.agent.instructions import system_prompt
from shelf.agent.loop import run_loop, tool_result
from shelf.agent.replies import stop_problem, text_of
from shelf.agent.turns import Turns
from shelf.errors import ShelfError, UnknownTool
from shelf.host.calls import ApprovalNeeded, Call, CallContext
from shelf.host.names import offered_name
from shelf.host.results import Result
from shelf.host.tool import Json, Tool, api_tool

if TYPE_CHECKING:
    from shelf.agent.conversation import Conversation

NOT_RUN = Result.of("This call was not run, because the reply that made it did not finish.", is_error=True)


@dataclass
class Answer:
    """What came of one request. `calls` and `budget` cover its sub-agents too."""

    budget: Budget
    contexts: list[CallContext] = field(default_factory=list, repr=False)
    text: str = ""
    stop_reason: str = ""  # the API's, or "budget"
    problem: str | None = None  # set unless the model finished its answer

    @property
    def calls(self) -> list[Call]:
        return [context.call for context in self.contexts]


@dataclass
class Run:
    conversation: "Conversation"
    tools: Mapping[str, Tool]
    gate: Gate
    answer: Answer
    parent: str | None = None  # the id of the `delegate` call that started it

    def __post_init__(self) -> None:
        self.host, self.agent = self.conversation.host, self.conversation.agent
        self.budget = self.answer.budget
        servers = dict.fromkeys(tool.server_id for tool in self.tools.values())
        said = self.conversation.instructions or {}
        self.system = system_prompt(self.conversation.system, {id: said.get(id, "") for id in servers})
        self.host_tools = host_tools(self.conversation)
        self.definitions = self._definitions()
        self._turns = Turns(self.conversation, self.definitions, self.system, self.budget, self.parent)
        # The latest reply's calls, by the model's ids for them.
        self._calls: dict[str, tuple[CallContext, asyncio.Task[Result] | None]] = {}
        self._had_last_word = False

    async def within_time(self, opening: list[Json]) -> None:
        seconds = self.conversation.limits.seconds
        try:
            async with asyncio.timeout(seconds) as deadline:
                await self.until_done(opening)
        except TimeoutError:
            if not deadline.expired():
                raise
            self.answer.stop_reason, self.answer.problem = "budget", str(BudgetSpent("seconds", seconds))

    async def until_done(self, opening: list[Json]) -> None:
        answer, messages = self.answer, self.conversation.messages
        began = time.monotonic()
        try:
            await self._begin(opening)
            while answer.stop_reason in ("", "pause_turn"):
                # One turn more than the budget has, so that it is the budget that says stop.
                turns = self.conversation.limits.turns + 1
                answer.stop_reason = await run_loop(messages, self._take_turn, self._run_call, turns)
                self._close_open_calls()
            if answer.stop_reason == "refusal":
                self._turns.take_out_request(self.sent_names())
            elif self.budget.refusal:
                raise self.budget.refusal
            answer.problem = stop_problem(answer.stop_reason)
        except BudgetSpent as spent:
            answer.stop_reason, answer.problem = "budget", str(spent)
        finally:
            self._close_open_calls()
            answer.text, earlier = self._turns.text, self._turns.earlier
            if any(message["role"] == "assistant" for message in messages[earlier + len(opening) :]):
                self.conversation.requests += 1
                if answer.stop_reason == "model_context_window_exceeded":
                    self._turns.make_room()
            else:
                del messages[earlier:]  # left unanswered, it would be acted on along with the next request
            self.budget.seconds[self.agent] = time.monotonic() - began
        # Not after an error or an interrupt, so that a saved request stays one that can be resumed.
        self.conversation.journal.report_history(None)

    async def _begin(self, opening: list[Json]) -> None:
        self._turns.earlier = len(self.conversation.messages)
        self.conversation.messages += opening

    async def _take_turn(self, _messages: list[Json]) -> Json:
        """`Turns` holds the loop's very list, since it may have to trim it."""
        self._calls.clear()
        if self.budget.refusal and self._had_last_word:  # it was told that calls are over, and called again
            raise self.budget.refusal
        self._had_last_word = self.budget.refusal is not None
        self.conversation.journal.report_history(self._turns.earlier)
        reply = await self._turns.take()
        self.conversation.emit(ReplyFinished(self.agent, text_of(reply["content"]), self.parent))
        return reply

    def _definitions(self) -> list[Json]:
        listed = [api_tool(name, tool.description, tool.input_schema) for name, tool in self.tools.items()]
        listed = deferred(listed) if self.conversation.search else listed
        return listed + [
            tool.definition for tool in self.host_tools.values() if tool.definition is not SEARCH
        ]

    async def _run_call(self, block: Json) -> Result:
        """The way that a call takes: lookup, gate, budget, host."""
        self.conversation.journal.report_history(self._turns.earlier)
        tool = self.tools.get(block["name"])
        call = Call(
            block["name"], block["input"], self.agent, self.parent, tool=tool, tool_use_id=block["id"]
        )
        conversation = self.conversation
        context = self.host.begin(
            call, ask_person=conversation.ask_person, on_event=conversation.emit, queue=conversation.queue
        )
        self.answer.contexts.append(context)
        self._calls[block["id"]] = context, asyncio.current_task()
        with context:
            try:
                self.conversation.journal.refuse_if_masked(call.arguments)
                if host_tool := self.host_tools.get(call.name):
                    return context.finish(await host_tool.run(self, context))
                return await self.send(await self._find(call.name), context)
            except ShelfError as error:
                return context.refuse(str(error))

    async def send(self, tool: Tool, context: CallContext) -> Result:
        call = context.call = context.call.updated(tool=tool)
        # It is paid for before the person is asked, so that their yes is never followed by a refusal.
        with self.budget.one_call(self.agent) as pay:
            decision = await self.gate.check(
                tool,
                call.arguments,
                self.agent,
                call.id,
                on_needed=lambda reason: context.emit(ApprovalNeeded(call, reason)),
                before_asking=pay,
            )
            if decision.verdict != "allow":
                raise ShelfError(f"The host denied this call: {decision.reason}.")
            pay()
        return await self.host.run(tool, context, decision)

    async def _find(self, name: str) -> Tool:
        """The tool as it is now: it may have been hidden or changed since the list was frozen."""
        if frozen := self.tools.get(name):
            return await self.host.find(offered_name(frozen.server_id, frozen.name))
        await self.host.find(name)  # which says why, if the name is unknown or hidden
        raise UnknownTool(f"Tool '{name}' is not among this conversation's tools, so it was not called.")

    def sent_names(self) -> list[str]:
        """The calls that this agent and its own sub-agents have made."""
        own = [call for call in self.answer.calls if f"{call.agent}/".startswith(f"{self.agent}/")]
        return list(dict.fromkeys(call.name for call in own if call.started))

    def _close_open_calls(self, known: Mapping[str, Result] | None = None) -> None:
        """Leave a history that the API will take again, however the last reply ended."""
        results: dict[str, Result | None] = dict(known or {})
        for id, (context, task) in self._calls.items():
            # `gather` stops at the first call to fail, and leaves the rest running.
            if context.call.result is None and task and not task.cancelling():
                task.cancel()
            context.close()
            results[id] = context.call.result
        messages = self.conversation.messages
        if not messages or messages[-1]["role"] != "assistant":
            return
        if calls := [block for block in messages[-1]["content"] if block["type"] == "tool_use"]:
            answers = [tool_result(call, results.get(call["id"]) or NOT_RUN) for call in calls]
            messages.append({"role": "user", "content": answers})
        elif not messages[-1]["content"]:
            messages.pop()

    def for_sub_agent(self, tools: Mapping[str, Tool], parent: str, *, may_read: bool) -> "Run":
        """It shares this run's gate and budget, so it can approve and spend no more."""
        self.conversation.sub_agents += 1
        sub_agent = replace(self.conversation, agent=f"{self.agent}/{self.conversation.sub_agents}")
        sub_agent.readable = self.conversation.readable if may_read else []
        sub_agent.queue = self.conversation.queue
        sub_agent.instructions = self.conversation.instructions
        return Run(sub_agent, tools, self.gate, Answer(self.budget, self.answer.contexts), parent)
