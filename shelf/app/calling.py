"""A call, a read or a prompt by hand. What the form previews and what is sent come from one function."""

from contextlib import suppress
from dataclasses import replace

from shelf.agent.forms import Field, fields_of, parse_object
from shelf.app.forms import find_field, read_form
from shelf.app.masking import Mask
from shelf.app.tab import Tab
from shelf.app.templates import filled_uri
from shelf.errors import ShelfError, UsageError
from shelf.host.calls import PERSON, Call, CallEvent, CallFinished
from shelf.host.client.repair import as_json
from shelf.host.host import Host
from shelf.host.merged import MergedTool
from shelf.host.prompts import getter
from shelf.host.resources import reader
from shelf.host.results import text_block
from shelf.host.schemas import restore_names
from shelf.host.tool import Json, Tool, registry_key
from shelf.text import visible


def chosen_tools(entry: MergedTool, server_id: str | None) -> list[Tool]:
    """One server's or, with none chosen, all the twins."""
    return [tool for tool in entry.tools if tool.server_id == server_id] or entry.tools


def form_fields(tools: list[Tool]) -> list[Field]:
    """The union of their parameters, under the servers' own names. One is required if all require it."""
    by_name: dict[str, list[Field]] = {}
    for tool in tools:
        for field in fields_of(tool.input_schema, tool.renamed):
            by_name.setdefault(field.name, []).append(field)
    for fields in by_name.values():
        fields[0].required = sum(field.required for field in fields) == len(tools)
    return [fields[0] for fields in by_name.values()]


def read_arguments(entry: MergedTool, server_id: str | None, typed: object) -> Json:
    """`typed` is the text in each field, or else all the arguments as JSON."""
    if not isinstance(typed, dict):
        return parse_object(str(typed))
    tools = chosen_tools(entry, server_id)
    values = read_form(form_fields(tools), typed)
    if tools[0].method == "resources/read":
        return {"uri": filled_uri(tools[0], values)}
    arguments: Json = restore_names(values, tools[0].renamed)  # a choice can be an object
    return arguments


def preview(arguments: Json, mask: Mask) -> Json:
    text = as_json(arguments)
    return {"json": visible(mask.text(text)), "has_secret": mask.text(text) != text}


async def suggest(
    tab: Tab, kind: str, entry: MergedTool, server_id: str, field_id: str, typed: Json
) -> list[str]:
    """The server's completions for one field of a prompt or a template, given the others."""
    fields = form_fields(chosen_tools(entry, server_id))
    known, name = read_form(fields, typed), find_field(fields, field_id).name
    source = tab.app.host.prompts if kind == "prompts" else tab.app.host.resources
    values = await source.complete(entry.name, name, known.pop(name, ""), server_id=server_id, known=known)
    return [value for value in values if not tab.app.mask.alters(value)]


def call_by_hand(
    tab: Tab, kind: str, name: str, server_id: str | None, arguments: Json, *, attach: bool
) -> int | None:
    """Returns the id of the call's entry."""

    async def run() -> None:
        host = await tab.app.open_host()
        with suppress(ShelfError), context:  # the context makes the error the call's result
            tool = await resolve(host, kind, name, server_id)
            result = await host.run(tool, context)
            if attach and not result.is_error:
                tab.attach(registry_key(tool.server_id, name), result)

    def on_event(event: CallEvent) -> None:
        is_prompt = kind == "prompts" and isinstance(event, CallFinished)
        tab.on_event(CallFinished(with_roles(event.call)) if is_prompt else event)

    def ended(_: object) -> None:
        context.close()
        tab.feed.changed.set()  # there is nothing to stop now

    tab.require_room()
    call = call_for(kind, name, arguments)
    name = arguments["uri"] if kind == "resources" else name
    context = tab.app.host.begin(call, ask_person=tab.asker.answer, on_event=on_event)
    tab.start(run()).add_done_callback(ended)
    return tab.recorder.cards.entry_id(call.id)


def call_for(kind: str, name: str, arguments: Json) -> Call:
    if kind == "tools":
        return Call(name, arguments, PERSON)
    if not all(isinstance(value, str) for value in arguments.values()):
        raise UsageError(f"MCP's {kind} take only strings. Put each value in double quotes.")
    if kind == "prompts":
        return Call("prompts/get", {"name": name, "arguments": arguments}, PERSON)
    if list(arguments) != ["uri"]:
        raise UsageError('A read takes a "uri", and nothing else.')
    return Call("resources/read", arguments, PERSON)


async def resolve(host: Host, kind: str, name: str, server_id: str | None) -> Tool:
    if kind == "tools":
        return await host.resolve(name, server_id)
    if kind == "resources":
        return reader(await host.resources.resolve(name, server_id))
    return getter((await host.prompts.resolve(name, server_id)).server_id)


def with_roles(call: Call) -> Call:
    """For its card: a prompt may put words in the model's mouth, and the person should see which."""
    assert call.result
    roles = [message.role for message in getattr(call.result.raw, "messages", ())]
    if roles in ([], ["user"]):
        return call
    turns = zip(roles, call.result.content, strict=False)
    content = [block for role, said in turns for block in (text_block(f"[{role}]"), said)]
    return replace(call, result=replace(call.result, content=content))
