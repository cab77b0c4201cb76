"""Switches that stand outside the servers' entries: those of Claude Code, Gemini CLI and Zed."""

from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from shelf.host.config.switches import EXCLUDE, Switches, refuse_near_miss, refuse_unknown_hiding
from shelf.host.config.values import BadEntry, as_flag, as_names, as_table, given, plain_key, setting

SERVERS_OFF = (
    *("disabledMcpServers", "disabledMcpjsonServers", "deniedMcpServers", "disabledServers"),
    *(
        "excludeMCPServers",
        "excludedMcpServers",
        "excludedServers",
        "mcp.excluded",
        "mcp.exclude",
        "excluded",
    ),
)
SERVERS_ON = ("allowMCPServers", "allowedMcpServers", "mcp.allowed", "mcp.allow")
TOOLS_OFF = (*EXCLUDE, "tools.exclude")
TOOLS_ON = ("includeTools", "includedTools", "enabledTools")
APPROVALS = ("enabledmcp", "allowedtools")  # these only spare the user a question
KINDS = {plain_key(key): keys for keys in (SERVERS_OFF, SERVERS_ON, TOOLS_OFF, TOOLS_ON) for key in keys}
NEARLY_EXACT = 0.9  # a settings file has many keys that are none of our business


def apply_file_switches(settings: Mapping[str, Any], servers: Mapping[str, Switches]) -> None:
    """One of these that can't be read might be meant for any server, so it keeps them all off."""
    for key, value in _flattened(settings):
        try:
            _apply(key, value, servers)
        except BadEntry as error:
            for switches in servers.values():
                switches.problem = switches.problem or str(error)


def _flattened(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if key in ("mcp", "tools", "permissions") and isinstance(value, Mapping):
            yield from ((f"{key}.{name}", inner) for name, inner in value.items() if inner is not None)
        elif value is not None:
            yield str(key), value


def _apply(key: str, value: Any, servers: Mapping[str, Switches]) -> None:
    kind = KINDS.get(plain_key(key))
    if kind in (SERVERS_OFF, SERVERS_ON):
        listed = _server_names(key, value)
        for name, switches in servers.items():
            switches.disabled |= (name in listed) == (kind is SERVERS_OFF)
    elif kind is TOOLS_OFF:
        _exclude(as_names(key, value), servers)
    elif kind is TOOLS_ON:
        for switches in servers.values():
            switches.include_only(key, as_names(key, value))
    elif key == "permissions.deny":
        _exclude([rule for rule in as_names(key, value) if rule.startswith("mcp__")], servers)
    elif key in ("agent", "assistant") and isinstance(value, Mapping):
        for name, switches in servers.items():
            _apply_zed_profile(value, name, switches)
            _apply_zed_permissions(value, name, switches)
    elif isinstance(value, list | str) and not plain_key(key).startswith(APPROVALS):
        if key.startswith("mcp.") or plain_key(key).endswith("tools"):
            refuse_unknown_hiding(key.removeprefix("mcp."))
        refuse_near_miss(key, [*SERVERS_OFF, *SERVERS_ON, *TOOLS_OFF, *TOOLS_ON], NEARLY_EXACT)


def _server_names(key: str, value: Any) -> Collection[str]:
    if isinstance(value, list):  # Claude Code's managed lists hold {"serverName": ...}
        value = [item.get("serverName") if isinstance(item, Mapping) else item for item in value]
    return set(as_names(key, value))


def _exclude(rules: list[str], servers: Mapping[str, Switches]) -> None:
    """A rule is `tool`, `server__tool`, `mcp_server_tool`, `mcp__server__tool` or `mcp__server`."""
    for rule in (rule.partition("(")[0] for rule in rules):
        aimed = False
        for name, switches in servers.items():
            for prefix in (f"mcp__{name}__", f"mcp_{name}_", f"{name}__"):
                if rule.startswith(prefix):
                    switches.exclude.append(rule.removeprefix(prefix))
                    aimed = True
            if rule.startswith("mcp_") and any(fnmatchcase(f"mcp{gap}{name}", rule) for gap in ("_", "__")):
                switches.exclude.append("*")
            elif rule.startswith("mcp__*__"):
                switches.exclude.append(rule.removeprefix("mcp__*__"))
        if not aimed and not rule.startswith("mcp__"):
            for switches in servers.values():
                switches.exclude.append(rule)


def _apply_zed_profile(agent: Mapping[str, Any], name: str, switches: Switches) -> None:
    """Of Zed's profiles, only "write" offers the tools that it doesn't mention."""
    chosen = str(agent.get("default_profile") or "write")
    profile = as_table(chosen, as_table("profiles", agent.get("profiles")).get(chosen))
    server = as_table(name, as_table("context_servers", profile.get("context_servers")).get(name))
    tools = {tool: as_flag(tool, on) for tool, on in as_table("tools", server.get("tools")).items()}
    switches.exclude += [tool for tool, on in tools.items() if not on]
    if not as_flag(
        "enable_all_context_servers", profile.get("enable_all_context_servers", chosen == "write")
    ):
        switches.include_only("profiles", [tool for tool, on in tools.items() if on])


def _apply_zed_permissions(agent: Mapping[str, Any], name: str, switches: Switches) -> None:
    permissions = as_table("tool_permissions", agent.get("tool_permissions"))
    prefix = f"mcp:{name}:"
    denied = {
        str(tool).removeprefix(prefix): _zed_denies(as_table(tool, rule))
        for tool, rule in as_table("tools", permissions.get("tools")).items()
        if str(tool).startswith(prefix)
    }
    switches.exclude += [tool for tool, deny in denied.items() if deny]
    if _zed_denies(permissions):
        switches.include_only("tool_permissions", [tool for tool, deny in denied.items() if not deny])


def _zed_denies(rule: Mapping[str, Any]) -> bool:
    mode = setting(rule, "default", "default_mode")
    if mode not in (None, "allow", "confirm", "deny"):
        raise BadEntry("A 'default' in 'tool_permissions' must be allow, confirm or deny.")
    return mode == "deny" or any(patterns for _, patterns in given(rule, "always_deny"))
