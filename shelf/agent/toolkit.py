"""The tools of one conversation, and the way that a call takes through them: lookup, gate, budget, host."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from shelf.agent.approvals import Gate
from shelf.agent.budgets import Budget
from shelf.agent.delegation import DELEGATE, narrow
from shelf.agent.events import Call
from shelf.agent.finding import FOUND_PER_SEARCH, SEARCH, deferred, references
from shelf.errors import ShelfError, UnknownTool, UsageError
from shelf.host.host import Host
from shelf.host.names import offered_name
from shelf.host.questions import AskPerson
from shelf.host.results import Result
from shelf.host.tool import Json, Tool, api_tool
from shelf.text import did_you_mean

StartSubAgent = Callable[[str, Mapping[str, Tool]], Awaitable[Result]]


@dataclass(frozen=True)
class Toolkit:
    host: Host
    tools: Mapping[str, Tool]  # frozen: a change would invalidate the model's earlier thinking
    gate: Gate
    ask_person: AskPerson | None
    search: bool
    start_sub_agent: StartSubAgent | None

    def definitions(self) -> list[Json]:
        listed = [api_tool(name, tool.description, tool.input_schema) for name, tool in self.tools.items()]
        return (deferred(listed) if self.search else listed) + ([DELEGATE] if self.start_sub_agent else [])

    async def run(self, call: Call, budget: Budget) -> Result:
        try:
            budget.check()  # nobody should be asked about a call that can't be paid for
            if self.search and call.name == SEARCH["name"]:
                start(call, budget)
                return self._search(call.arguments)
            if self.start_sub_agent and call.name == DELEGATE["name"]:
                task, tools = self._sub_task(call.arguments)
                start(call, budget)
                return await self.start_sub_agent(task, tools)
            call.tool = await self._find(call.name)
            decision = await self.gate.check(call.tool, call.arguments, call.agent)
            if decision.verdict != "allow":
                raise ShelfError(f"The host denied this call: {decision.reason}.")
            start(call, budget)
        except ShelfError as error:
            return self.host.refuse(call.tool or call.name, call.arguments, str(error))
        began = time.perf_counter()
        result = await self.host.run(call.tool, call.arguments, ask_person=self.ask_person, approval=decision)
        call.seconds = time.perf_counter() - began
        return result

    async def _find(self, name: str) -> Tool:
        """The tool as it is now: it may have been hidden or changed since the list was frozen."""
        if frozen := self.tools.get(name):
            return await self.host.find(offered_name(frozen.server_id, frozen.name))
        await self.host.find(name)  # which says why, if the name is unknown or hidden
        raise UnknownTool(f"Tool '{name}' is not among this conversation's tools, so it was not called.")

    def _search(self, arguments: Json) -> Result:
        if not isinstance(arguments.get("query"), str):
            raise UsageError("'query' must be a string.")
        # Hidden tools are not in the host's index. Those outside this conversation are dropped afterwards.
        outside = len(self.host.offered.keys() - self.tools.keys())
        ranked = self.host.search(arguments["query"], FOUND_PER_SEARCH + outside)
        return references((tool["name"] for tool in ranked), self.tools, FOUND_PER_SEARCH)

    def _sub_task(self, arguments: Json) -> tuple[str, Mapping[str, Tool]]:
        task, wanted = arguments.get("task"), arguments.get("tools")
        if not isinstance(task, str) or not task.strip():
            raise UsageError("'task' must say what to do.")
        if not isinstance(wanted, list) or not all(isinstance(glob, str) for glob in wanted):
            raise UsageError("'tools' must be a list of tool names or globs.")
        tools = narrow(self.tools, wanted)
        if wanted and not tools:
            raise UsageError(f"None of your tools fits {wanted}.{did_you_mean(wanted[0], self.tools)}")
        return task, tools


def start(call: Call, budget: Budget) -> None:
    budget.take("calls", call.agent)
    call.started = True
