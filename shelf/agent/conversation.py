"""A conversation between a person and a model, with a host's tools: the tool loop, hardened."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING

from shelf.agent.approvals import Gate
from shelf.agent.budgets import Budget, BudgetSpent, Limits, tokens_used
from shelf.agent.delegation import DELEGATE, MAX_DEPTH, read_task
from shelf.agent.events import (
    ConversationOpened,
    Event,
    HistoryChanged,
    Notice,
    OnEvent,
    ReplyFinished,
    RequestFinished,
    RequestStarted,
    TextArrived,
    TurnEnded,
    TurnStarted,
    log_notices,
)
from shelf.agent.finding import SEARCH, deferred, references
from shelf.agent.history import History
from shelf.agent.instructions import system_prompt
from shelf.agent.loop import run_loop, tool_result
from shelf.agent.models import Model, ModelError
from shelf.agent.replies import (
    ask_again_if_empty,
    build_request,
    fetch_reply,
    sendable,
    stop_problem,
    text_of,
)
from shelf.errors import ShelfError, UnknownTool, UsageError
from shelf.host.calls import ApprovalNeeded, Call, CallContext, CallQueue
from shelf.host.curation import matches
from shelf.host.host import Host
from shelf.host.names import offered_name
from shelf.host.questions import AskPerson
from shelf.host.resources import READ_RESOURCE, read_address, reader
from shelf.host.results import Result, text_block, within_limits
from shelf.host.rules import Decision
from shelf.host.search import FOUND_PER_SEARCH, read_query
from shelf.host.tool import Json, Tool, api_tool

if TYPE_CHECKING:
    from shelf.agent.saved.past import Unfinished
    from shelf.agent.saved.saver import Saver

NOT_RUN = Result.of("This call was not run, because the reply that made it did not finish.", is_error=True)
HostTool = Callable[[CallContext], Awaitable[Result]]


@dataclass
class Answer:
    """What came of one request. `calls` and `budget` cover its sub-agents too."""

    budget: Budget
    contexts: list[CallContext] = field(default_factory=list, repr=False)
    text: str = ""  # of the latest reply
    stop_reason: str = ""  # the API's, or "budget"
    problem: str | None = None  # set unless the model finished its answer
    stop_details: Json | None = None  # the API's reason for a refusal

    @property
    def calls(self) -> list[Call]:
        return [context.call for context in self.contexts]


@dataclass
class Conversation:
    host: Host
    model: Model
    _: KW_ONLY
    # Name -> tool. Frozen at the first request, since a change would invalidate the model's earlier thinking.
    tools: Mapping[str, Tool] | None = None
    gate: Gate | None = None  # by default, one with nobody to ask
    limits: Limits = field(default_factory=Limits)
    search: bool = False
    delegate: bool = False
    ask_person: AskPerson | None = None
    on_event: OnEvent = log_notices
    system: str | None = None
    saver: "Saver | None" = None  # without one, nothing is stored
    agent: str = "main"  # sub-agents are main/1, main/2, main/1/1

    def __post_init__(self) -> None:
        self.messages: list[Json] = self.saver.past.messages if self.saver else []
        self.answer = Answer(Budget(self.limits))  # the latest request's, even if it failed
        self.requests = 0  # those that got a reply, and so stayed in the history
        # These are frozen with the tools.
        self.readable: list[str] | None = None  # the servers whose resources it may read
        self.instructions: dict[str, str] | None = None

        self._queue = CallQueue(sessions=dict.fromkeys(self.saver.past.servers if self.saver else ()))
        self._parent: str | None = None  # the id of the `delegate` call that started this agent
        self._sub_agents = 0
        self._is_open = self._is_busy = False
        self._reported = [*self.messages], self.unfinished.start if self.unfinished else None

    async def ask(self, text: str, *, attach: Sequence[Result] = ()) -> Answer:
        """Run one request to its end. If it is cancelled or fails, the conversation can still go on.

        `attach` takes resources that were read and prompts that were filled in. They go before the text.
        """
        opening = opening_messages(text, attach)
        return await self._request(opening, RequestStarted(text, list(map(attachment_name, attach))))

    async def _converse(self, opening: list[Json], resumed: "Unfinished | None" = None) -> None:
        """The tool loop. However it ends, it leaves a history that the API will take again."""
        answer, messages, began = self.answer, self.messages, time.monotonic()
        self._start = resumed.start if resumed else len(messages)  # where this request begins
        self._calls: dict[str, tuple[CallContext, asyncio.Task[Result] | None]] = {}  # the latest reply's
        self._had_last_word = False
        messages += opening
        try:
            if resumed:
                await self._finish_calls(resumed)
            while answer.stop_reason in ("", "pause_turn"):
                # One turn more than the budget has, so that it is the budget that says stop.
                turns = self.limits.turns + 1
                answer.stop_reason = await run_loop(messages, self._ask_model, self._run_call, turns)
                self._close_open_calls()
            if answer.stop_reason == "refusal":
                self._take_out_request(resumed.sent if resumed else [])
            elif answer.budget.refusal:
                raise answer.budget.refusal
            answer.problem = stop_problem(answer.stop_reason, answer.stop_details)
        except BudgetSpent as spent:
            answer.stop_reason, answer.problem = "budget", str(spent)
        finally:
            self._close_open_calls()
            if any(message["role"] == "assistant" for message in messages[self._start + len(opening) :]):
                self.requests += 1
                if answer.stop_reason == "model_context_window_exceeded":
                    self._adopt(self._history().with_room())
            else:
                del messages[self._start :]  # left unanswered, it would be acted on along with the next
            answer.budget.seconds[self.agent] = time.monotonic() - began

    # One call

    async def _run_call(self, block: Json) -> Result:
        """Answer one `tool_use` block. Whatever stops the call becomes its result."""
        self._report_history(self._start)
        name, tool = block["name"], self._tools.get(block["name"])
        call = Call(name, block["input"], self.agent, self._parent, tool=tool, tool_use_id=block["id"])
        context = self.host.begin(call, ask_person=self.ask_person, on_event=self._emit, queue=self._queue)
        self.answer.contexts.append(context)
        self._calls[block["id"]] = context, asyncio.current_task()
        with context:
            try:
                if host_tool := self._host_tools.get(name):
                    return context.finish(await host_tool(context))
                return await self._send(await self._find(name), context)
            except ShelfError as error:
                return context.refuse(str(error))

    async def _find(self, name: str) -> Tool:
        """The tool as it is now: it may have been hidden or changed since the list was frozen."""
        if frozen := self._tools.get(name):
            return await self.host.find(offered_name(frozen.server_id, frozen.name))
        await self.host.find(name)  # which says why, if the name is unknown or hidden
        raise UnknownTool(f"Tool '{name}' is not among this conversation's tools, so it was not called.")

    async def _send(self, tool: Tool, context: CallContext) -> Result:
        """Through the gate and the budget, to the host."""
        call = context.call = replace(context.call, tool=tool)
        if reason := self.host.refusal_reason(tool, call):  # so that nobody is asked about it in vain
            raise ShelfError(reason)
        # It is paid for before the person is asked, so that their yes is never followed by a refusal.
        with self.answer.budget.one_call(self.agent) as pay:
            decision = await self._gate.check(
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

    def _close_open_calls(self, known: Mapping[str, Result] | None = None) -> None:
        """Give each call of the last reply a result, however that reply ended."""
        results: dict[str, Result | None] = dict(known or {})
        for id, (context, task) in self._calls.items():
            # `gather` stops at the first call to fail, and leaves the rest running.
            if context.call.result is None and task and not task.cancelling():
                task.cancel()
            context.close()
            results[id] = context.call.result
        if not self.messages or self.messages[-1]["role"] != "assistant":
            return
        if calls := [block for block in self.messages[-1]["content"] if block["type"] == "tool_use"]:
            answers = [tool_result(call, results.get(call["id"]) or NOT_RUN) for call in calls]
            self.messages.append({"role": "user", "content": answers})
        elif not self.messages[-1]["content"]:
            self.messages.pop()

    def _sent_names(self) -> list[str]:
        """The calls that this agent and its own sub-agents have made."""
        own = [call for call in self.answer.calls if f"{call.agent}/".startswith(f"{self.agent}/")]
        return list(dict.fromkeys(call.name for call in own if call.started))

    # One turn

    async def _ask_model(self, messages: list[Json]) -> Json:
        """Ask the model for its next reply. The history may be trimmed on the way."""
        self._calls.clear()
        spent = self.answer.budget.refusal
        if spent and self._had_last_word:  # it was told that calls are over, and called again
            raise spent
        self._had_last_word = spent is not None
        self._report_history(self._start)
        reply = await ask_again_if_empty(self._take_turn, messages, self._definitions, self._notice)
        self._emit(ReplyFinished(self.agent, text_of(reply["content"]), self._parent))
        return reply

    async def _take_turn(self) -> Json:
        answer = self.answer
        answer.budget.take("turns", self.agent)
        reply = await self._fetch(self._history())
        answer.budget.by_agent[self.agent]["tokens"] += tokens_used(reply.get("usage") or {})
        was_paused = self.messages[-1]["role"] == "assistant"
        answer.text = (answer.text if was_paused else "") + text_of(reply["content"])
        answer.stop_details = reply.get("stop_details")
        reply = sendable(reply)
        if reply["stop_reason"] == "empty" and answer.text.strip():  # it had said all before it paused
            reply["stop_reason"] = "end_turn"
        return reply

    async def _fetch(self, history: History) -> Json:
        """A trimmed history replaces ours only once it is accepted, so a hopeless request loses nothing."""

        def on_text(text: str) -> None:
            self._emit(TextArrived(self.agent, text, self._parent))

        def on_end(outcome: Json | str) -> None:
            self._emit(TurnEnded(self.agent, outcome, self._parent))

        request = build_request(self.model, history.messages, self._definitions, self._system)
        self._emit(TurnStarted(self.agent, request, self._parent))
        try:
            reply = await fetch_reply(self.model, request, on_text, self._notice, on_end)
        except ModelError as error:
            on_end(str(error))
            if trimmed := history.after_refusal(error.status, error.reason):
                return await self._fetch(trimmed)
            raise
        on_end(reply)
        self._adopt(history)
        return reply

    def _history(self) -> History:
        return History(self.messages[: self._start], self.messages[self._start :])

    def _adopt(self, history: History | None) -> None:
        if history and history.lost:
            self.messages[:], self._start = history.messages, len(history.past)
            self._notice(f"To go on, the model no longer sees {history.losses}.")

    def _take_out_request(self, sent_earlier: list[str]) -> None:
        """A model goes on refusing while the request is there. But it must know which calls were made."""
        del self.messages[self._start :]
        if sent := ", ".join(dict.fromkeys([*sent_earlier, *self._sent_names()])):
            said = f"[The host took out a request that you declined. It had already called {sent}.]"
            self.messages.append({"role": "user", "content": said})
        self._start = len(self.messages)

    # One request: what it is given, its deadline, and the events that report it

    async def _request(self, opening: list[Json], started: RequestStarted | None) -> Answer:
        """With no `started`, it is the unfinished one."""
        if self._is_busy:
            raise UsageError("This conversation is still answering. Wait for it, or start another.")
        self._is_busy = True
        try:
            await self._freeze()
            self._prepare(Answer(Budget(self.limits)))
            resumed = None if started else self.unfinished
            self._open(resumed)
            if started:
                self._emit(started)
            await self._converse_in_time(opening, resumed)
            return self.answer
        finally:
            self._is_busy = False

    async def _converse_in_time(self, opening: list[Json], resumed: "Unfinished | None") -> None:
        answer, budget, earlier = self.answer, self.answer.budget, self.requests
        ending = RequestFinished("interrupted", "It was interrupted.")
        try:
            async with asyncio.timeout(self.limits.seconds) as deadline:
                await self._converse(opening, resumed)
                self._report_history(None)  # not after an error or an interrupt, so that it can be resumed
            ending = RequestFinished(answer.stop_reason, answer.problem)
        except Exception as error:
            if not (isinstance(error, TimeoutError) and deadline.expired()):
                ending = RequestFinished("error", str(error))
                raise
            answer.stop_reason, answer.problem = "budget", str(BudgetSpent("seconds", self.limits.seconds))
            ending = RequestFinished(answer.stop_reason, answer.problem)
        finally:
            spent = {"rows": budget.table(), "used": budget.used, "limits": budget.limits}
            is_kept = self.requests > earlier
            self._emit(replace(ending, budget=spent | {"estimated": self.model.is_practice}, is_kept=is_kept))

    async def _freeze(self) -> None:
        if self.tools is None:
            await self.host.settled()
            await self.host.refresh()
        if self.readable is None:
            self.readable = await self.host.resources.servers()
        self.tools = dict(self.host.offered if self.tools is None else self.tools)
        if self.instructions is None:
            self.instructions = self.host.instructions

    def _prepare(self, answer: Answer) -> None:
        """Work out what the model is given during this request."""
        self.answer, self._tools = answer, self.tools or {}
        self.gate = self._gate = self.gate or Gate(self.host)
        said = {
            tool.server_id: (self.instructions or {}).get(tool.server_id, "") for tool in self._tools.values()
        }
        self._system = system_prompt(self.system, said)
        self._definitions = [api_tool(name, t.description, t.input_schema) for name, t in self._tools.items()]
        self._host_tools: dict[str, HostTool] = {}
        if self.search:
            self._definitions = deferred(self._definitions)
            self._host_tools[SEARCH["name"]] = self._search
        if self.readable:
            self._definitions.append(READ_RESOURCE)
            self._host_tools[READ_RESOURCE["name"]] = self._read_resource
        if self.delegate and self.agent.count("/") < MAX_DEPTH:
            self._definitions.append(DELEGATE)
            self._host_tools[DELEGATE["name"]] = self._delegate

    def _open(self, resumed: "Unfinished | None") -> None:
        """The first time, say what the model is given, and fit a saved history to that."""
        if self._is_open:
            return self._report_history(None)
        self._is_open = True
        self.host.secrets.add("your API key", self.model.secrets)
        opened = ConversationOpened.of(self.model.label, self._definitions, self._system)
        notices = (
            self.saver.past.reopen(opened, self._definitions, resuming=bool(resumed)) if self.saver else []
        )
        self._report_history(resumed.start if resumed else None)
        self._emit(opened)
        for text in notices:
            self._notice(text)

    def _emit(self, event: Event) -> None:
        warning = self.saver and self.saver.save(event)
        self.on_event(event)
        if warning:
            self.on_event(Notice("main", warning))

    def _notice(self, text: str) -> None:
        self._emit(Notice(self.agent, text, self._parent))

    def _report_history(self, request_start: int | None) -> None:
        """Emit only what differs from the last report, so that a record grows as the conversation does."""
        if self._parent or (self.messages, request_start) == self._reported:
            return
        before, self._reported = self._reported[0], ([*self.messages], request_start)
        kept = min(len(self.messages), len(before))
        if self.messages[:kept] != before[:kept]:
            kept = next(n for n in range(kept) if self.messages[n] != before[n])
        self._emit(HistoryChanged(kept, self.messages[kept:], request_start))

    # Going on with a saved request

    @property
    def unfinished(self) -> "Unfinished | None":
        """The saved request that `resume` can finish."""
        return self.saver.past.unfinished if self.saver else None

    async def resume(self) -> Answer:
        """Finish the saved request that is `unfinished`. Of its calls, only those never sent are run."""
        if self.unfinished is None:
            raise UsageError("This conversation has no unfinished request, so say what to ask.")
        return await self._request([], None)

    async def _finish_calls(self, resumed: "Unfinished") -> None:
        unsent = [call for call in resumed.calls if call["id"] not in resumed.results]
        try:
            await asyncio.gather(*map(self._run_call, unsent))
        finally:
            self._close_open_calls(resumed.results)

    # The tools that the host runs itself

    async def _read_resource(self, context: CallContext) -> Result:
        """A read reaches a server, so it passes the gate as any call does."""
        uri, server_id = read_address(context.call.arguments)
        server_id = await self.host.resources.resolve(uri, server_id)
        if server_id not in (self.readable or ()):
            raise UnknownTool(f"The resources of '{server_id}' are not among this conversation's.")
        return await self._send(reader(server_id), context)

    async def _search(self, context: CallContext) -> Result:
        query, offered = read_query(context.call.arguments), self.host.offered
        self._count_and_allow(context)
        # Hidden tools are not in the host's index. Those outside this conversation are dropped afterwards.
        own = {tool.key: name for name, tool in self._tools.items()}  # it may have names of its own for them
        names = {name: own[tool.key] for name, tool in offered.items() if tool.key in own}
        ranked = self.host.search(query, FOUND_PER_SEARCH + len(offered) - len(names))
        return references((names.get(tool["name"], "") for tool in ranked), self._tools, FOUND_PER_SEARCH)

    async def _delegate(self, context: CallContext) -> Result:
        """A sub-agent shares this one's gate and budget, so it can approve and spend no more."""
        task, tools = read_task(context.call.arguments, self._tools)
        self._count_and_allow(context)
        self._sub_agents += 1
        agent = f"{self.agent}/{self._sub_agents}"
        sub = replace(self, agent=agent, tools=tools, on_event=self._emit, saver=None)
        may_read = matches(READ_RESOURCE["name"], context.call.arguments["tools"])
        sub.readable = self.readable if may_read else []
        sub.instructions, sub._queue, sub._parent = self.instructions, self._queue, context.call.id
        sub._prepare(answer := Answer(self.answer.budget, self.answer.contexts))
        try:
            await sub._converse([{"role": "user", "content": task}])
        except ModelError as error:
            answer.problem = str(error)
        lines = [answer.text, answer.problem]
        # The task might be given again, and done twice. A spent budget stops the parent too.
        if answer.problem and answer.stop_reason != "budget" and (sent := sub._sent_names()):
            lines.append(f"It had already called {', '.join(sent)}.")
        return Result.of("\n".join(filter(None, lines)), is_error=answer.problem is not None)

    def _count_and_allow(self, context: CallContext) -> None:
        """What reaches no server needs no approval, but it counts as a call."""
        self.answer.budget.take("calls", self.agent)
        context.allow(Decision("allow", "it is the host's own tool"))


def attachment_name(result: Result) -> str:
    uris = ", ".join(dict.fromkeys(each.uri for each in getattr(result.raw, "contents", ())))
    what = "a prompt" if hasattr(result.raw, "messages") else uris or "a result"
    return f"{what} from {result.server_id}" if result.server_id else what


def opening_messages(text: str, attach: Sequence[Result]) -> list[Json]:
    messages: list[Json] = []
    for result in attach:
        if result.is_error:
            raise ShelfError(result.text)
        if hasattr(result.raw, "messages"):
            messages += result.messages
        else:
            blocks = [text_block(f"[Attached: {attachment_name(result)}]"), *result.content]
            messages.append({"role": "user", "content": within_limits(blocks)})
    if text.strip():
        messages.append({"role": "user", "content": text.encode("utf-8", "replace").decode("utf-8")})
    if not messages:
        raise UsageError("There is nothing to ask: the message is empty.")
    if messages[-1]["role"] != "user":
        raise UsageError("This prompt ends with the model's own words, so add a message of yours.")
    return messages
