"""A call, a read or a prompt by hand. What the form previews and what is sent come from one function."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from shelf.agent.forms import Field, fields_of, parse_object
from shelf.app.forms import OUTDATED, filled_uri, read_form, write_field
from shelf.app.masking import handle, name_behind, outgoing
from shelf.app.tab import Tab
from shelf.errors import ShelfError, UsageError
from shelf.host.calls import CallEvent, CallFinished, CallStarted
from shelf.host.host import Host
from shelf.host.merged import MergedTool
from shelf.host.prompts import with_roles
from shelf.host.results import Result
from shelf.host.schemas import restore_names
from shelf.host.secrets import Secrets
from shelf.host.tool import Json, Tool, registry_key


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


def as_fields(entry: MergedTool, server_id: str | None, text: str, secrets: Secrets) -> Json:
    """The text for each field that gives the same arguments as this JSON. Raises if there is none."""
    arguments, typed, lost = parse_object(text), {}, []
    fields = {field.name: field for field in form_fields(chosen_tools(entry, server_id))}
    for name, value in arguments.items():
        field = fields.get(name)
        if field and (shown := write_field(field, value)) and outgoing(shown, secrets) == shown:
            typed[handle(name)] = shown
        else:
            lost.append(f"'{name}'")
    if lost:
        raise UsageError(
            f"The fields can't hold {', '.join(lost)} as written. Send it as JSON, or take it out."
        )
    return typed


async def suggest(
    host: Host, kind: str, entry: MergedTool, server_id: str | None, field_id: str, typed: Json
) -> list[str]:
    """The server's completions for one field of a prompt or a template, given the others."""
    fields = form_fields(chosen_tools(entry, server_id))
    known, name = read_form(fields, typed), name_behind(field_id, (f.name for f in fields), OUTDATED)
    source = host.prompts if kind == "prompts" else host.resources
    return await source.complete(entry.name, name, known.pop(name, ""), server_id=server_id, known=known)


async def call_by_hand(
    tab: Tab, kind: str, name: str, server_id: str | None, arguments: Json, *, attach: bool
) -> int:
    """Start a call, a read or a prompt. Returns the id of its card."""
    form = tab.form
    title, send = await find_request(tab.app.host, kind, name, server_id, arguments)
    started: asyncio.Queue[int] = asyncio.Queue()

    def on_event(event: CallEvent) -> None:
        if isinstance(event, CallFinished) and event.call.result:
            event = CallFinished(replace(event.call, result=with_roles(event.call.result)))
        tab.on_event(event)
        if isinstance(event, CallStarted) and (card_id := tab.recorder.cards.entry_id(event.call.id)):
            form["card"], tab.calls[card_id] = card_id, task
            task.add_done_callback(lambda _: tab.calls.pop(card_id))
            started.put_nowait(card_id)

    async def run() -> None:
        with suppress(ShelfError):  # its card shows the error
            result = await send(ask_person=tab.asker.answer, on_event=on_event)
            if attach and not result.is_error:
                tab.attach(title, result)

    task = tab.start(run)
    return await started.get()


async def find_request(
    host: Host, kind: str, name: str, server_id: str | None, arguments: Json
) -> tuple[str, Callable[..., Awaitable[Result]]]:
    """A title for its result, and the host's method that sends it."""
    if kind == "tools":
        return name, partial(host.call, name, arguments, server_id=server_id)
    if not all(isinstance(value, str) for value in arguments.values()):
        raise UsageError(f"MCP's {kind} take only strings. Put each value in double quotes.")
    if kind == "prompts":
        prompt = await host.prompts.resolve(name, server_id)
        return prompt.key, partial(host.prompts.fill, prompt, arguments)
    if list(arguments) != ["uri"]:
        raise UsageError('A read takes a "uri", and nothing else.')
    server_id = await host.resources.resolve(uri := arguments["uri"], server_id)
    return registry_key(server_id, uri), partial(host.resources.read, uri, server_id=server_id)
