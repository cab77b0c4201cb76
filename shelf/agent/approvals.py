"""The gate between a model's call and a server: who, if anyone, has said yes to it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from shelf.agent.pins import Pins, identity
from shelf.errors import ShelfError
from shelf.host.curation import matches
from shelf.host.host import Host
from shelf.host.names import SEPARATOR, offered_name
from shelf.host.rules import Decision
from shelf.host.tool import Json, Tool


@dataclass(frozen=True)
class Approval:
    """What the person is shown."""

    tool: Tool
    arguments: Json
    reason: str
    can_remember: bool  # False when a rule asks every time
    changes: str | None = None  # how the tool or its server differs from what they once allowed
    agent: str = "main"
    call_id: str | None = None


Choice = Literal["once", "always", "no"]
Approve = Callable[[Approval], Awaitable[Choice]]


class Gate:
    """`approve` puts a call to the person. Without it, a call that needs asking is denied."""

    def __init__(
        self,
        host: Host,
        approve: Approve | None = None,
        *,
        allow: Sequence[str] = (),
        pins: Pins | None = None,
    ) -> None:
        self._host = host
        self._approve = approve
        self._allow = [allow] if isinstance(allow, str) else allow
        self._pins = pins or Pins(host.config.path)
        self._one_at_a_time = asyncio.Lock()
        self.unasked: list[Approval] = []  # the calls that were denied only because nobody could be asked

    async def check(
        self,
        tool: Tool,
        arguments: Json,
        agent: str = "main",
        call_id: str | None = None,
        *,
        on_needed: Callable[[str], None] = lambda reason: None,
        before_asking: Callable[[], None] = lambda: None,
    ) -> Decision:
        """Ends in allow or deny."""
        existing = self._existing_decision(tool, arguments)
        if isinstance(existing, Decision):
            return existing
        if self._approve is None:
            self.unasked.append(existing)
            return Decision("deny", nobody_to_ask(existing))
        on_needed(existing.reason)
        async with self._one_at_a_time:
            existing = self._existing_decision(tool, arguments)  # an "always" just now may cover this one too
            if isinstance(existing, Decision):
                return existing
            before_asking()
            server = identity(self._host.specs[tool.server_id])
            choice = await self._approve(replace(existing, agent=agent, call_id=call_id))
        if identity(self._host.specs[tool.server_id]) != server:
            return Decision("deny", "its server's config entry changed while the person was being asked")
        if choice == "always" and existing.can_remember:
            try:
                self._pins.remember(self._host.specs[tool.server_id], tool)
            except ShelfError as error:
                raise ShelfError(f'"Always" could not be stored, so the call was not run. {error}') from None
        if choice in ("once", "always"):
            return Decision("allow", "the person allowed it")
        return Decision("deny", "the person said no")

    def _existing_decision(self, tool: Tool, arguments: Json) -> Decision | Approval:
        """The decision that has been made already, or else the question to ask."""
        spec = self._host.specs[tool.server_id]
        if ruled := self._host.rulebook.decide(tool, arguments):
            return Approval(tool, arguments, ruled.reason, False) if ruled.verdict == "ask" else ruled
        if matches(tool.name, spec.auto_approve):
            return Decision("allow", "autoApprove covers it")
        if is_allowed(tool, self._allow):
            return Decision("allow", "--allow covers it")
        allowed, changes = self._pins.recall(spec, tool)
        if allowed:
            return Decision("allow", "the person always allows it, and it has not changed")
        reason = "it has changed since it was allowed" if changes else "nothing has allowed it yet"
        return Approval(tool, arguments, reason, True, changes)


def is_allowed(tool: Tool, globs: Sequence[str]) -> bool:
    """A bare name must be given exactly: any server can name a tool so that it looks like another's."""
    if tool.name in globs and SEPARATOR not in tool.name and "::" not in tool.name:
        return True
    keys = [glob for glob in globs if "::" in glob]
    return matches(offered_name(tool.server_id, tool.name), globs) or matches(tool.key, keys)


def nobody_to_ask(approval: Approval) -> str:
    start = f"it needs approval, because {approval.reason}, and there is nobody to ask."
    if not approval.can_remember:
        return f"{start} Run this in a terminal, or change the rule"
    tool = approval.tool
    name = offered_name(tool.server_id, tool.name) if tool.method == "tools/call" else tool.key
    changes = f"\n{approval.changes}\n" if approval.changes else " "
    return f'{start}{changes}To allow it, add --allow {name}, or list it under "autoApprove" in the config'
