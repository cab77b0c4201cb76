"""Whether the cases can run on a host at all. It is settled before any request, so a typo costs nothing."""

from collections.abc import Iterator, Mapping

from shelf.agent.delegation import DELEGATE
from shelf.agent.finding import SEARCH
from shelf.errors import ShelfError, UsageError
from shelf.host.host import Host
from shelf.host.names import offered_name
from shelf.host.schemas import restore_names
from shelf.host.tool import Tool, registry_key
from shelf.text import did_you_mean
from shelf.workbook.evals.cases import Allowed, Case, Suite
from shelf.workbook.evals.shelves import CURATED, SHELVES
from shelf.workbook.evals.toy_host import DURABLE, ToyHost

TOYS_ONLY = "it is for the toy servers. Remove it, or leave out --config and --server."


def check_settings(suite: Suite, host: Host, shelf: str) -> None:
    """What can be told without starting a server."""
    if shelf not in SHELVES:
        raise UsageError(f"There is no shelf called '{shelf}'. The shelves are: {', '.join(SHELVES)}.")
    on_toys = isinstance(host, ToyHost)
    if shelf != CURATED and not on_toys:
        raise UsageError(
            f"The {shelf} shelf misroutes calls on purpose and shows hidden tools, so it is for the toy"
            " servers only. Leave out --shelf and --compare to score your own shelf as it is."
        )
    if shelf != CURATED and suite.search:
        raise suite.fault(None, "search", "it searches the curated shelf. Leave out --shelf and --compare.")
    # Above all, a rule in a case file must not approve a call on someone's real servers.
    for key in ("toys", "rules"):
        if getattr(suite, key) and not on_toys:
            raise suite.fault(None, key, TOYS_ONLY)
    for case in suite.cases:
        if case.jar_keys and not on_toys:
            raise suite.fault(case, case.jar_keys[0], TOYS_ONLY)
        if case.jar_keys and DURABLE not in host.specs:
            raise suite.fault(case, case.jar_keys[0], f"it needs the jar. Add {DURABLE} under [toys].")


def check_tools(suite: Suite, host: Host) -> None:
    """Every tool and argument that a case names must exist. A hidden tool exists."""
    listed = host.registry.tools | host.registry.hidden
    own = [SEARCH["name"]] * suite.search + [DELEGATE["name"]] * suite.delegate
    down = [id for id, status in host.servers.items() if status.state != "up"]
    for case in suite.cases:
        if case.jar_keys and DURABLE in down:
            raise not_up(suite, case, DURABLE)
        for key, call in described_calls(case):
            for server_id in down:
                if call.tool.startswith(registry_key(server_id, "")):
                    raise not_up(suite, case, server_id)
            if call.tool in own:
                continue
            if call.tool not in listed:
                raise suite.fault(case, f"{key}.tool", no_such_tool(call.tool, listed))
            if problem := no_such_argument(call, listed[call.tool]):
                raise suite.fault(case, f"{key}.arguments", problem)


def described_calls(case: Case) -> Iterator[tuple[str, Allowed]]:
    for key, calls in (("calls", case.calls), ("may_call", case.may_call)):
        for number, call in enumerate(calls, start=1):
            yield f"{key}[{number}]", call


def not_up(suite: Suite, case: Case, server_id: str) -> ShelfError:
    return ShelfError(
        f"{suite.source}, case '{case.id}' needs {server_id}, which is not up. Nothing was run."
    )


def no_such_tool(name: str, listed: Mapping[str, Tool]) -> str:
    if name in (SEARCH["name"], DELEGATE["name"]):
        setting = "search" if name == SEARCH["name"] else "delegate"
        return f"the host offers '{name}' only if the file says: {setting} = true"
    meant = [
        key for key, tool in listed.items() if name in (tool.name, offered_name(tool.server_id, tool.name))
    ]
    if meant:
        return f"a case names a tool by its key. Write {' or '.join(map(repr, meant))}."
    return f"no server offers '{name}'.{did_you_mean(name, listed) or ' A key reads server::tool.'}"


def no_such_argument(call: Allowed, tool: Tool) -> str | None:
    taken = list(restore_names(tool.input_schema.get("properties", {}), tool.renamed))
    if not taken or tool.input_schema.get("additionalProperties"):
        return None  # its schema doesn't say
    for name in call.arguments:
        if name not in taken:
            advice = did_you_mean(name, taken) or f" It takes: {', '.join(taken)}."
            return f"{tool.key} takes no '{name}'.{advice}"
    return None
