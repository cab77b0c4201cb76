"""For `shelf doctor`: what each server of a config offers, or why it is not up."""

import asyncio
from dataclasses import dataclass

from shelf.errors import ServerUnavailable
from shelf.host.client.catalogue import Catalogue, State, Status
from shelf.host.config.spec import ServerSpec
from shelf.host.curation import unmatched
from shelf.host.host import Host
from shelf.host.prompts import for_prompts
from shelf.host.registry import bare_glob, visible_names
from shelf.host.tool import Json
from shelf.host.uris import hides_uri

BEYOND_TOOLS = ("prompts", "resources", "templates")


@dataclass
class ServerReport:
    id: str
    state: State
    reason: str | None
    advice: str | None
    protocol_version: str | None
    seconds: float | None
    tools: list[str]
    hidden: list[str]
    set_aside: list[dict[str, str]]
    prompts: list[str]
    resources: list[str]
    templates: list[str]
    hidden_prompts: list[str]
    hidden_resources: list[str]  # and templates
    instructions: str
    capabilities: Json
    notes: list[str]  # on its prompts, resources and templates

    @property
    def is_fault(self) -> bool:
        return self.state not in ("up", "disabled")


async def examine_servers(host: Host) -> list[ServerReport]:
    return await asyncio.gather(*(examine_server(host, spec) for spec in host.specs.values()))


async def examine_server(host: Host, spec: ServerSpec) -> ServerReport:
    try:
        catalogue = await host.catalogue(spec.id)
    except ServerUnavailable:
        catalogue = Catalogue()
    status, registry, warnings = host.servers[spec.id], host.registry, set(host.warnings)
    prompts, resources, templates = (list(catalogue.entries.get(kind, ())) for kind in BEYOND_TOOLS)
    hidden_prompts = set(prompts) - visible_names(for_prompts(spec), prompts)
    hidden_uris = {uri for uri in resources + templates if hides_uri(spec, uri)}
    notes = [note for note in catalogue.notes if f"{spec.id}: {note}" not in warnings]
    if status.state == "up":
        excluded = [bare_glob(spec.id, glob) for glob in spec.exclude_prompts]
        typos = unmatched([*(spec.include_prompts or ()), *excluded], prompts)
        notes += [f"'{typo}' in its config entry matches none of its prompts." for typo in typos]
    set_aside = [{"name": t.name, "reason": t.reason} for t in registry.set_aside if t.server_id == spec.id]
    return ServerReport(
        spec.id,
        status.state,
        status.reason,
        never_served(spec, status) or status.advice,
        status.protocol_version,
        status.seconds and round(status.seconds, 2),
        tools=[tool.name for tool in registry.tools.values() if tool.server_id == spec.id],
        hidden=[tool.name for tool in registry.hidden.values() if tool.server_id == spec.id],
        set_aside=set_aside,
        prompts=[name for name in prompts if name not in hidden_prompts],
        resources=[uri for uri in resources if uri not in hidden_uris],
        templates=[uri for uri in templates if uri not in hidden_uris],
        hidden_prompts=sorted(hidden_prompts),
        hidden_resources=sorted(hidden_uris),
        instructions=catalogue.instructions,
        capabilities=catalogue.capabilities,
        notes=notes,
    )


def never_served(spec: ServerSpec, status: Status) -> str | None:
    """The likely cure, if the program ran without an error and yet never spoke MCP."""
    if spec.transport != "stdio" or status.state != "failed":
        return None
    reason = status.reason or ""
    is_node = any(word.endswith((".js", ".mjs", ".cjs", ".ts")) for word in (spec.command, *spec.args))
    start = "await server.connect(new StdioServerTransport())" if is_node else "mcp.run()"
    if reason.startswith("it exited with status 0."):
        return (
            "It ended without an error, and never started serving. Defining a server does not run it:\n"
            f'end the script with {start}. If it has that, check that its "args" lead there.'
        )
    if reason.startswith("it did not answer within"):
        return (
            f"It is running, but never started serving on stdin and stdout. Check that it reaches {start},\n"
            'and waits for no input first. If it serves HTTP, start it yourself and give its "url" instead.\n'
            f"{status.advice}"
        )
    return None


def shelf_warnings(host: Host) -> list[str]:
    assumed = [f"{spec.id}: {note}" for spec in host.specs.values() for note in spec.notes]
    return list(host.secrets.mask_error([*assumed, *host.warnings]))
