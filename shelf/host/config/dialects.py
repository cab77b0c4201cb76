"""What differs between hosts' config files, as one table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

# What a key does to a server. restrictions.py gives each of these its meaning.
Effect = Literal[
    "off", "on", "servers_off", "servers_on", "servers_on_unless_empty", "server_table",
    "include", "exclude", "ask", "ask_always", "approve", "tool_table", "approval_mode",
    "sandbox", "environment", "policy", "hooks", "zed_agent", "opencode_rules",
]  # fmt: skip


@dataclass(frozen=True)
class Dialect:
    # These hold only in a file that is known to be this host's.
    files: tuple[str, ...] = ()
    timeout_unit: Literal["seconds", "milliseconds"] | None = None
    smallest_timeout: int = 0  # the host ignores less, so a smaller number isn't in its unit
    default_timeout_key: str = ""
    variables: Literal["${VAR}", "$VAR", "{env:VAR}"] = "${VAR}"
    starts_in_workspace: bool = False
    other_files: tuple[str, ...] = ()  # where else the host keeps restrictions on this file's servers

    # These hold in any file, so that a copy is as restricted as the original. Spaces separate keys.
    sections: str = ""
    in_entry: Mapping[Effect, str] = field(default_factory=dict)
    in_file: Mapping[Effect, str] = field(default_factory=dict)
    tool_prefixes: tuple[str, ...] = ()  # how its `in_file` lists say which server a tool is on


EXCLUDE_KEYS = "excludeTools excludedTools disabledTools disallowedTools blockedTools hiddenTools"
INCLUDE_KEYS = "includeTools includedTools enabledTools"
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")

DIALECTS = {
    # Also Claude Desktop, Cursor, Windsurf and Dify, which add nothing to it. Codex writes mcp_servers.
    "any host": Dialect(
        sections="mcpServers",
        in_entry={
            "off": "disabled disable isDisabled",
            "on": "enabled enable isEnabled active isActive",
            "include": f"{INCLUDE_KEYS} allowedTools allowTools",
            "exclude": EXCLUDE_KEYS,
            "approve": "autoApprove alwaysAllow trust",
            "tool_table": "tools",
        },
        in_file={
            "servers_off": "disabledServers excludedServers excludedMcpServers mcp.exclude excluded",
            "servers_on": "mcp.allow",
            "include": INCLUDE_KEYS,
            "exclude": f"{EXCLUDE_KEYS} tools.exclude",
            "ask": "tools.confirmationRequired",
        },
        tool_prefixes=("", "{}__", "mcp_{}_", "mcp__{}__"),
    ),
    "Claude Code": Dialect(
        files=(".mcp.json", ".claude.json", *CLAUDE_SETTINGS),
        timeout_unit="milliseconds",
        smallest_timeout=1000,
        other_files=(*CLAUDE_SETTINGS, "~/.claude/settings.json", "~/.claude.json"),
        in_file={
            "servers_off": "disabledMcpServers disabledMcpjsonServers deniedMcpServers",
            "servers_on": "allowedMcpServers",
            "exclude": "permissions.deny",
            "ask": "permissions.ask",
            "hooks": "hooks.PreToolUse",
        },
        tool_prefixes=("mcp__{}__",),
    ),
    "Cline": Dialect(files=("cline_mcp_settings.json",), timeout_unit="seconds"),
    "Codex": Dialect(
        in_entry={
            "approval_mode": "default_tools_approval_mode approval_mode",
            "environment": "experimental_environment environment_id",
        }
    ),
    "Gemini CLI": Dialect(
        files=(".gemini/settings.json", "gemini-cli/settings.json", "GeminiCli/settings.json"),
        timeout_unit="milliseconds",
        variables="$VAR",
        other_files=(
            ".gemini/settings.json",
            "~/.gemini/settings.json",
            "~/.gemini/mcp-server-enablement.json",
        ),
        in_file={
            "on": "admin.mcp.enabled",
            "servers_off": "mcp.excluded excludeMCPServers",
            "servers_on_unless_empty": "mcp.allowed allowMCPServers",
            "server_table": "mcp-server-enablement",
            "include": "tools.core",
            "ask_always": "security.disableAlwaysAllow admin.secureModeEnabled",
            "sandbox": "tools.sandbox sandbox",
            "policy": "policyPaths adminPolicyPaths admin.mcp.config",
            "hooks": "hooks.BeforeTool",
        },
        tool_prefixes=("mcp_{}_", "{}__"),
    ),
    "OpenCode": Dialect(
        files=("opencode.json", "opencode.jsonc"),
        timeout_unit="milliseconds",
        variables="{env:VAR}",
        in_file={
            "opencode_rules": "permissions permission tools "  # and those of its default agent
            "agents.build.permissions agent.build.permission agent.build.tools",
            "policy": "policies experimental.policies",
        },
        tool_prefixes=("{}_",),
    ),
    "VS Code": Dialect(
        files=(".vscode/*.json", "*.code-workspace", ".devcontainer/devcontainer.json"),
        starts_in_workspace=True,
        sections="servers mcp.servers settings.mcp.servers customizations.vscode.mcp.servers "
        "customizations.vscode.settings.mcp.servers",
        in_entry={"sandbox": "sandboxEnabled"},
        in_file={"on": "chat.mcp.enabled", "policy": "chat.mcp.access"},
    ),
    "Zed": Dialect(
        files=(".zed/settings.json", "zed/settings.json", "Zed/settings.json"),
        timeout_unit="seconds",
        default_timeout_key="context_server_timeout",
        sections="context_servers",
        in_file={"off": "disable_ai", "zed_agent": "agent assistant"},
    ),
}
ANY_HOST = DIALECTS["any host"]
SECTIONS = [section for dialect in DIALECTS.values() for section in dialect.sections.split()]
HOST_FOLDERS = (".vscode", ".cursor", ".gemini", ".zed", ".codex", ".claude", ".roo", ".devcontainer")


def dialect_of(path: Path) -> Dialect:
    """A file's name and folder say whose it is. Its keys don't, since people mix them."""
    return next((dialect for dialect in DIALECTS.values() if any(map(path.match, dialect.files))), ANY_HOST)


def workspace_of(path: Path) -> Path:
    return path.parent.parent if path.parent.name in HOST_FOLDERS else path.parent
