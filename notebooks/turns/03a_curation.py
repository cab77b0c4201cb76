"""The judges of the "Your turn" cells in 03a_curation."""

from types import SimpleNamespace

from mcp.types import CallToolResult, TextContent, Tool

from shelf.host.curation import is_hidden
from shelf.workbook.turns import expect

TODAY = {
    "get_issue": True,
    "get_file": True,
    "list_issues": True,
    "get_secret": False,
    "create_issue": False,
    "delete_repository": False,
}
NEXT_MONTH = {"merge_branch": False, "get_comment": True, "list_branches": True, "list_secrets": False}


def rule(rule):
    include, exclude = rule.get("includeTools"), rule.get("excludeTools") or []
    expect(not isinstance(include, str) and not isinstance(exclude, str), "Each is a list, even of one glob.")
    for when, tools in {"Today the server has": TODAY, "Next month the server adds": NEXT_MONTH}.items():
        for name, is_wanted in tools.items():
            outcome = "your rule hides it" if is_wanted else "the model can call it"
            expect(is_hidden(name, include, exclude) != is_wanted, f"{when} `{name}`, and {outcome}.")


async def guarded(guarded):
    heard = []

    async def call_tool(name, arguments=None, **_):
        heard.append(name)
        return CallToolResult(content=[TextContent(type="text", text="Done.")])

    client = SimpleNamespace(call_tool=call_tool)
    routes = {f"repo__{name}": (client, Tool(name=name, input_schema={})) for name in ("read", "delete")}

    async def answer_to(name):
        try:
            block = await guarded(routes, ["repo__read"], SimpleNamespace(id="toolu_1", name=name, input={}))
        except Exception as error:
            expect(False, f"The model called `{name}`, and {error!r} ended the conversation.")
        expect(
            isinstance(block, dict) and block.get("tool_use_id") == "toolu_1" and block.get("content"),
            f"The call to `{name}` needs a `tool_result`, with its id and some words.",
        )
        return block

    for name in ("repo__delete", "delete", "repo__burn"):
        block = await answer_to(name)
        expect(not heard, f"The model called `{name}`, which it was not offered, and the server ran it.")
        expect(block.get("is_error"), "Mark the refusal with `is_error`, or it reads as a success.")
    block = await answer_to("repo__read")
    expect(heard == ["read"] and not block.get("is_error"), "A tool that was offered must still work.")
