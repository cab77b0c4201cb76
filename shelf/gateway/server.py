"""An MCP server that offers all that a host has. To its client it is a server; to the real ones, a client."""

import asyncio
import json
import logging
import math
import time
from contextlib import suppress
from functools import partial
from typing import Any

from mcp import MCPError, types
from mcp.server import InitializationOptions, NotificationOptions, Server
from mcp.server.context import CallNext, HandlerResult
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity

from shelf import __version__
from shelf.agent.instructions import system_prompt
from shelf.errors import ServerUnavailable, ShelfError, UnknownTool, UsageError
from shelf.gateway import FIRST_LISTING_SECONDS
from shelf.gateway.clients import Caller, ClientState, Context, is_newer
from shelf.gateway.rounds import Rounds, Send
from shelf.gateway.sessions import Changes, Sessions
from shelf.gateway.translate import call_result, entry, input_schema, listing, readdress, reply, tool_entry
from shelf.gateway.uris import Uris
from shelf.host.calls import GATEWAY_CLIENT, Call
from shelf.host.host import Host
from shelf.host.results import Result
from shelf.host.search import FOUND_PER_SEARCH, SEARCH, read_query
from shelf.host.settle import settle_all
from shelf.host.tool import Json, Tool

INSTRUCTIONS = "These tools come from several servers. Each is named server__tool."
LISTED_WITHOUT = (
    "The client's list of tools lacks those of {}, which had not started yet. If the client misses them,"
    " raise --wait."
)
HANDSHAKE_SECONDS = 3.0  # instructions can be given only then, so it waits a little for the servers
OFFERS_SECONDS = 1.0  # and then for a server with no tools to show that it has something else
STATE_SECONDS = 24 * 3600.0  # how long a state may last is for its server to say

SEARCH_TOOL = Tool(
    "", SEARCH["name"], SEARCH["description"], SEARCH["input_schema"], {"annotations": {"readOnlyHint": True}}
)
# In the newer protocol a list may not depend on earlier requests, so a found tool is called through this.
CALL_TOOL = Tool(
    "",
    "call_tool",
    f"Call a tool that {SEARCH_TOOL.name} has found.",
    {
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "The tool's name, as the search gave it."},
            "arguments": {"type": "object", "description": "Arguments that fit the tool's input schema."},
        },
        "required": ["name"],
    },
)


class AnnouncingServer(Server[Any]):
    """The SDK's transports ask for these options themselves, and would promise no announcements."""

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(True, True, True))


class Gateway:
    """`server` goes on a transport, or straight into an `mcp.Client`. The caller opens the host.

    `one_client` promises that there will be no second, as over stdio. All that servers send is then its own.
    """

    def __init__(
        self,
        host: Host,
        *,
        search: bool = False,
        wait: float = FIRST_LISTING_SECONDS,
        one_client: bool = False,
    ) -> None:
        self._host, self._search, self._wait = host, search, wait
        self._began = time.monotonic()
        self._uris = Uris(host)
        self._rounds = Rounds()
        self._changes = Changes(host, self._uris)
        self._sessions = sessions = Sessions(host, self._changes, self.listed, one_client)
        self.server: Server[Any] = AnnouncingServer(
            "one-shelf",
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_list_resources=partial(self._list_resources, "resources"),
            on_list_resource_templates=partial(self._list_resources, "templates"),
            on_read_resource=self._read_resource,
            on_completion=self._complete,
            on_subscribe_resource=sessions.subscribe,
            on_unsubscribe_resource=sessions.unsubscribe,
            on_subscriptions_listen=partial(self._changes.listen, self.listed),
            get_tool_input_schema=self._schema_for_headers,
        )
        self.server.add_request_handler("logging/setLevel", types.SetLevelRequestParams, sessions.set_level)
        for name, handler in (
            ("initialized", sessions.serve),
            ("roots/list_changed", sessions.roots_changed),
        ):
            self.server.add_notification_handler(f"notifications/{name}", types.NotificationParams, handler)
        sealing = RequestStateSecurity.ephemeral(ttl=STATE_SECONDS)
        self.server.middleware += [self._middleware, RequestStateBoundary(sealing, default_audience=None)]

    async def _middleware(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """Adds the instructions to a handshake, and makes protocol errors of the host's own."""
        try:
            result = await call_next(ctx)
        except ShelfError as error:
            is_mistake = isinstance(error, UsageError) and not isinstance(error, ServerUnavailable)
            data = {"uri": ctx.params["uri"]} if ctx.params and "uri" in ctx.params else None
            raise MCPError(
                types.INVALID_PARAMS if is_mistake else types.INTERNAL_ERROR, str(error), data
            ) from None
        if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
            return result | {"instructions": await self._instructions()}
        return result

    async def _wait_briefly(self, at_most: float = math.inf) -> None:
        """Give the servers time to start, but less than a client's patience. Late ones are announced."""
        if (left := self._began + min(self._wait, at_most) - time.monotonic()) > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._host.settled(), left)

    async def _instructions(self) -> str:
        """Of the servers that have something on the shelf."""
        await self._wait_briefly(HANDSHAKE_SECONDS)
        host, said = self._host, self._host.instructions

        async def offers_any(server_id: str) -> bool:
            return bool(
                any(tool.server_id == server_id for tool in host.running_tools.values())
                or await host.resources.templates(server_id)
                or await host.resources.listed(server_id)
                or any(
                    each.server_id == server_id for each in (await host.prompts.listed(wait=False)).values()
                )
            )

        shown = await settle_all({id: offers_any(id) for id in said if said[id]}, OFFERS_SECONDS)
        return system_prompt(INSTRUCTIONS, {id: said[id] for id in shown if shown[id] is True})

    # Listing

    def listed(self, session: ClientState | None = None) -> dict[str, Tool]:
        """The tools of one session, or of the newer protocol, which has none."""
        if not self._search:
            return self._host.running_tools  # with those for apps: the client reads that mark itself
        if session is None:
            return {SEARCH_TOOL.name: SEARCH_TOOL, CALL_TOOL.name: CALL_TOOL}
        found = {name: tool for name, tool in self._host.offered.items() if name in session.found}
        return {SEARCH_TOOL.name: SEARCH_TOOL} | found

    async def clashes(self) -> list[str]:
        """The prompts and resources that have a prefix in spite of `keepNames`."""
        keepers = [spec.id for spec in self._host.specs.values() if spec.keep_names]
        prompts = await self._host.prompts.listed() if keepers else {}
        return await self._uris.clashes() + [
            f"{prompt.server_id}: the prompt '{prompt.name}' can't keep its name, so it is {name}."
            for name, prompt in prompts.items()
            if prompt.server_id in keepers and name != prompt.name
        ]

    def _schema_for_headers(self, name: str) -> Json | None:
        tool = self.listed().get(name)
        return (
            input_schema(tool) if tool and "x-mcp-header" in str(tool.definition.get("inputSchema")) else None
        )

    async def _list_tools(self, context: Context, params: object) -> Any:
        if not self._search:
            await self._wait_briefly()
            if late := [id for id, status in self._host.servers.items() if status.state == "connecting"]:
                logging.getLogger("shelf").warning(LISTED_WITHOUT.format(", ".join(late)))
        await self._host.refresh()
        tools = self.listed(None if is_newer(context) else self._sessions.of(context))
        with_pages = {t.server_id for t in tools.values() if "resourceUri" in str(t.definition.get("_meta"))}
        written = await self._uris.outward(with_pages)
        entries = [tool_entry(name, tool, written) for name, tool in tools.items()]
        return listing("tools", entries, context.protocol_version)

    async def _list_prompts(self, context: Context, params: object) -> Any:
        await self._wait_briefly()
        prompts = await self._host.prompts.listed(wait=False)
        entries = [entry("prompts", name, prompt.definition) for name, prompt in prompts.items()]
        return listing("prompts", entries, context.protocol_version)

    async def _list_resources(self, kind: str, context: Context, params: object) -> Any:
        await self._wait_briefly()
        resources = self._host.resources
        found = await (resources.listed if kind == "resources" else resources.templates)(wait=False)
        written = await self._uris.outward({each.server_id for each in found})
        entries = [entry(kind, written(each.server_id, each.uri), each.definition) for each in found]
        return listing(kind, entries, context.protocol_version)

    # Calls, reads, prompts and completions

    async def _forward(
        self, context: Context, params: Any, server_id: str, send: Send, asked: dict[str, str] | None = None
    ) -> Result:
        session, spec = self._sessions.of(context), self._host.specs[server_id]
        result = await self._rounds.run(context, session, params, spec, send)
        if result.raw:
            await readdress(result.raw, server_id, self._uris, asked or {})
        return result

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Any:
        name, arguments = params.name, params.arguments or {}
        try:
            if self._search and name == SEARCH_TOOL.name:
                result = await self._find_tools(context, read_query(arguments))
            elif self._search and name == CALL_TOOL.name and is_newer(context):
                result = await self._dispatch(context, params, *read_call(arguments))
            else:
                result = await self._dispatch(context, params, name, arguments)
        except ShelfError as error:  # for the model to read, unless the client itself named no tool
            if type(error) is UnknownTool and not self._is_known(name):
                raise
            result = Result.of(str(error), is_error=True)
        return call_result(result, context.protocol_version)

    def _is_known(self, name: str) -> bool:
        """A hidden tool is refused in the same way by any of its names."""
        hidden = self._host.registry.hidden.values()
        return name in self.listed() or any(name in (tool.name, tool.key) for tool in hidden)

    async def _dispatch(self, context: Context, params: Any, name: str, arguments: Json) -> Result:
        try:
            if name not in self._host.running_tools:
                await self._host.refresh()  # a server that announces nothing may have added it
            tool = await self._host.find(name)
        except ShelfError as error:
            self._host.begin(Call(name, arguments, GATEWAY_CLIENT)).refuse(str(error))  # for the log
            raise
        send = partial(self._host.request, tool, arguments)
        return await self._forward(context, params, tool.server_id, send)

    async def _find_tools(self, context: Context, query: str) -> Result:
        await self._wait_briefly()
        await self._host.refresh()
        names = [tool["name"] for tool in self._host.search(query, FOUND_PER_SEARCH)]
        self._sessions.of(context).found.update(names)
        self._changes.check()
        found = {name: self._host.offered[name] for name in names}
        return Result.of(describe(found, with_schemas=is_newer(context)))

    async def _read_resource(self, context: Context, params: types.ReadResourceRequestParams) -> Any:
        server_id, inner = await self._uris.inward(params.uri)
        read = partial(self._host.resources.read, inner, server_id=server_id)
        result = await self._forward(context, params, server_id, read, {inner: params.uri})
        if result.error and isinstance(data := result.error.data, dict) and data.get("uri") == inner:
            data["uri"] = params.uri  # an error must name the URI that the client asked for
        return reply(result, context.protocol_version)

    async def _get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> Any:
        prompt = await self._host.prompts.find(params.name)
        fill = partial(self._host.prompts.fill, prompt, params.arguments)
        return reply(await self._forward(context, params, prompt.server_id, fill), context.protocol_version)

    async def _complete(self, context: Context, params: types.CompleteRequestParams) -> Any:
        caller, typed = Caller(context, self._sessions.of(context)), params.argument
        if isinstance(params.ref, types.PromptReference):
            prompt = await self._host.prompts.find(params.ref.name)
            server_id, complete = prompt.server_id, partial(self._host.prompts.completion, prompt)
        else:
            server_id, template = await self._uris.inward(params.ref.uri)
            complete = partial(self._host.resources.completion, template, server_id=server_id)
        known = params.context and params.context.arguments
        options = caller.options(self._host.specs[server_id])
        result = await complete(typed.name, typed.value, known=known, **options)
        await caller.finish()
        if raw := reply(result, context.protocol_version):
            await readdress(raw, server_id, self._uris, {})
        return raw or types.CompleteResult(completion=types.Completion(values=[]))


def read_call(given: Json) -> tuple[str, Json]:
    name, arguments = given.get("name"), given.get("arguments", {})
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise UsageError("'name' must be a string, and 'arguments' an object.")
    return name, arguments


def describe(found: dict[str, Tool], *, with_schemas: bool) -> str:
    lines = []
    for name, tool in found.items():
        lines.append(f"{name}: {tool.description}")
        if with_schemas:
            lines.append(f"  Input schema: {json.dumps(input_schema(tool), ensure_ascii=False)}")
    return "\n".join(lines) or "No tool matches. Try other words."
