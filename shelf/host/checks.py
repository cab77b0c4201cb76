"""The last checks on a call, which `Host.run` makes just before sending it."""

import json

from shelf.host.calls import GATEWAY_CLIENT, PERSON, Call
from shelf.host.names import offered_name
from shelf.host.registry import Registry
from shelf.host.rules import Decision
from shelf.host.tool import Tool

STRICT_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
UNOPPOSED = {PERSON: "the person made the call", GATEWAY_CLIENT: "approval is left to the gateway's client"}


def refusal_reason(tool: Tool, call: Call, registry: Registry) -> str | None:
    """Why this call can't be made, whoever has approved it."""
    listed = registry.tools.get(tool.key) if tool.method == "tools/call" else tool
    if listed is not tool and listed != tool:
        what = "has just changed" if listed else "has left the shelf"
        return f"Tool '{offered_name(tool.server_id, tool.name)}' {what}, so it was not called."
    if not tool.is_for_model and call.agent not in (PERSON, GATEWAY_CLIENT):
        return f"Tool '{call.name}' is only for its server's own app, so it was not called."
    if not isinstance(call.arguments, dict):
        return "The arguments must be a JSON object, so the tool was not called."
    try:
        STRICT_JSON.encode(call.arguments).encode("utf-8")
    except (TypeError, ValueError, RecursionError) as error:
        return f"The arguments can't be sent as JSON, so the tool was not called: {error}"
    return None


def final_decision(call: Call, ruled: Decision | None, approval: Decision | None) -> Decision:
    """Ends in allow or deny. An ask rule is satisfied by an approval, or by a person making the call."""
    if ruled and ruled.verdict == "deny":
        return Decision("deny", f"The host denied this call: {ruled.reason}.")
    if ruled and ruled.verdict == "ask" and approval is None and call.agent != PERSON:
        return Decision(
            "deny",
            f"The host denied this call: it needs a person's approval, because {ruled.reason}, and"
            " nobody can be asked here. Make the call with `shelf call`, or change the rule.",
        )
    if ruled and ruled.verdict == "allow":
        return approval or ruled
    return approval or Decision("allow", UNOPPOSED.get(call.agent, "no rule denies it"))
