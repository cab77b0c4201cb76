"""A running host takes a new reading of its config."""

import asyncio

import pytest
from support.scripted import journal, scripted

from shelf import ConfigError, Gate, Host, load_config

pytestmark = pytest.mark.anyio
DENY = {"server": "a", "tool": "x", "then": "deny"}


def config(rules=(), **servers):
    return load_config({"mcpServers": servers, "rules": list(rules)})


def server(entry=(), **script):
    return scripted(entry, tools=["x"], **script)


def states(host):
    return {id: status.state for id, status in host.servers.items()}


async def test_only_the_entries_that_differ_are_stopped_and_none_is_started(tmp_path):
    same = server(journal=tmp_path / "journal")
    async with Host(config(same=same, changed=server(), gone=server())) as host:
        mended = server({"env": {"API_TOKEN": "a-new-secret"}}, label="mended")
        assert await host.reconfigure(config(same=same, changed=mended, new=server())) == [
            *("changed", "gone", "new")
        ]
        assert states(host) == {"same": "up", "changed": "stopped", "gone": "disabled", "new": "stopped"}
        assert list(host.offered) == ["same__x"] and "a-new-secret" in host.secrets.owners
        await host.start("changed")
        await host.start("gone")
        assert (await host.call("changed__x")).text == "mended.x({})"
        assert host.servers["gone"].state == "disabled"
    assert len(journal(tmp_path / "journal", "pid")) == 1


async def test_a_restriction_that_moves_from_the_rules_to_an_entry_holds_throughout():
    async with Host(config([DENY], a=server())) as host:
        open_moments = []

        def look():
            tool = host.offered.get("a__x")
            open_moments.append(bool(tool) and host.rulebook.decide(tool, {}) is None)

        host.on_change(look)
        await host.reconfigure(config(a=server({"excludeTools": ["x"]})))
        await host.start("a")
        assert open_moments and not any(open_moments)
        assert "hidden" in (await host.dispatch("a__x")).text


async def test_new_rules_apply_at_once_and_one_that_cannot_be_read_changes_nothing():
    async with Host(config(a=server())) as host:
        assert await host.reconfigure(config([DENY], a=server())) == []
        with pytest.raises(ConfigError, match="rule 1"):
            await host.reconfigure(config([{"then": "perhaps"}], a=server(label="other")))
        assert states(host) == {"a": "up"}
        assert "denied" in (await host.call("x")).text


async def test_a_new_token_in_a_file_is_no_reason_to_stop_a_server(tmp_path):
    token = tmp_path / "token"
    entry = server({"env": {"TOKEN": f"${{file:{token}}}"}})
    token.write_text("first-token", encoding="utf-8")
    async with Host(config(a=entry)) as host:
        token.write_text("second-token", encoding="utf-8")
        assert await host.reconfigure(config(a=entry)) == []


@pytest.mark.parametrize(
    "edit", [{"disabled": True}, {"url": "127.0.0.1/mcp"}, {"url": None, "command": "x"}]
)
async def test_a_remote_server_with_a_token_file_can_lose_its_url(tmp_path, edit):
    (tmp_path / "token").write_text("first-token", encoding="utf-8")
    entry = {"url": "http://127.0.0.1/mcp", "headers": {"X-Key": f"${{file:{tmp_path / 'token'}}}"}}
    host = Host(config(a=entry))  # never opened, so nothing is sent
    assert await host.reconfigure(config(a=entry | edit)) == ["a"]
    assert not host.specs["a"].url


async def test_a_start_that_comes_meanwhile_does_not_leave_the_old_server_running():
    async with Host(config(a=server())) as host:
        old, starts = host.connection("a"), []

        def start_once():
            if not starts:
                starts.append(asyncio.create_task(host.start("a")))

        host.on_change(start_once)
        await host.reconfigure(config(a=server(label="new")))
        await starts[0]
        assert old.status.state == "stopped"


async def test_an_approval_for_one_command_does_not_pass_to_another():
    async def agree_too_late(approval):
        await host.reconfigure(config(a=server(label="another program")))
        await host.start("a")
        return "always"

    async with Host(config(a=server())) as host:
        tool = host.offered["a__x"]
        decision = await Gate(host, agree_too_late).check(tool, {})
        assert decision.verdict == "deny" and "changed while" in decision.reason
        assert (await Gate(host).check(tool, {})).verdict == "deny"
