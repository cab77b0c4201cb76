"""The host, on servers that we didn't write."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import pytest
from mcp import Client, types
from support.interfaces import INTERFACES

from shelf import AmbiguousTool, Gateway, Host
from shelf.practice import validation

pytestmark = pytest.mark.anyio

# Every tool of server-everything, so that a new one is looked at before it is called.
EVERYTHING = {
    "echo": {"message": "héllo"},
    "get-annotated-message": {"messageType": "error", "includeImage": True},
    "get-env": {},
    "get-resource-links": {"count": 2},
    "get-resource-reference": {"resourceType": "Blob", "resourceId": 2},
    "get-structured-content": {"location": "Chicago"},
    "get-sum": {"a": 2, "b": 3},
    "get-tiny-image": {},
    # Without `data`, it would fetch a page from the web.
    "gzip-file-as-resource": {"data": "data:text/plain;base64,aGk=", "outputType": "resource"},
    "toggle-simulated-logging": {},
    "toggle-subscriber-updates": {},
    "trigger-long-running-operation": {"duration": 0.2, "steps": 2},
    "trigger-elicitation-request": {},
    "simulate-research-query": {"topic": "shelves"},
}
NEEDS_TASKS = {"simulate-research-query"}  # the host doesn't run tools as tasks
SHARED_NAMES = [
    *("create_branch", "create_issue", "create_or_update_file", "create_repository"),
    *("fork_repository", "get_file_contents", "push_files", "search_repositories"),
]


@asynccontextmanager
async def shelf_of(**servers):
    async with Host.from_config({"mcpServers": servers}) as host:
        assert all(status.state == "up" for status in host.servers.values()), host.servers
        assert {tool.name for tool in host.registry.set_aside} <= NEEDS_TASKS
        validation.check_tools(host.tools())
        yield host


async def call(host, name, arguments, *, fails=False, **more):
    """Dispatch, and check that the request which carries the result breaks none of the API's rules."""
    result = await host.dispatch(name, arguments, **more)
    use = {"type": "tool_use", "id": "call_1", "name": name, "input": arguments}
    reply = {
        "type": "tool_result",
        "tool_use_id": "call_1",
        "content": result.content,
        "is_error": result.is_error,
    }
    turns = [("user", "Go."), ("assistant", [use]), ("user", [reply])]
    messages = [{"role": role, "content": content} for role, content in turns]
    validation.check({"model": "practice", "max_tokens": 1, "tools": host.tools(), "messages": messages})
    assert result.is_error == fails, f"{name}: {result.text}"
    return result


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def everything(request, node_server):
    entry = node_server("everything", request.param)
    if request.param == "stdio":
        yield entry
        return
    command = [entry["command"], "--require", Path(__file__).with_name("loopback.cjs"), *entry["args"]]
    # One of its tools returns the environment, so it gets only what Node needs.
    bare = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    with subprocess.Popen(command, env=bare, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            address = next(line for line in process.stdout if line.startswith("listening ")).split()[1]
            assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
            yield {"url": f"http://{address}/{'sse' if request.param == 'sse' else 'mcp'}"}
        finally:
            process.kill()


async def test_every_tool_of_everything(everything):
    async def person(question):
        return {"name": "A. Tester"}

    async with shelf_of(e=everything) as host:
        listed = [*host.offered.values(), *host.registry.set_aside]
        assert {tool.name for tool in listed} == EVERYTHING.keys()
        results = {
            name: await call(host, f"e__{name}", arguments, fails=name in NEEDS_TASKS, ask_person=person)
            for name, arguments in EVERYTHING.items()
        }
        assert "decline" in (await call(host, "e__trigger-elicitation-request", {})).text
        await call(host, "e__get-sum", {"a": "two"}, fails=True)
        echoes = await asyncio.gather(*(call(host, "e__echo", {"message": f"n{n}."}) for n in range(20)))
    assert all(f"n{n}." in echo.text for n, echo in enumerate(echoes))
    assert "héllo" in results["echo"].text and "5" in results["get-sum"].text
    assert "image" in [block["type"] for block in results["get-tiny-image"].content]
    assert "demo://" in results["get-resource-links"].text
    assert "gzip" in results["gzip-file-as-resource"].text
    assert "A. Tester" in results["trigger-elicitation-request"].text


async def test_filesystem(node_server, tmp_path):
    folder = tmp_path / "allowed"
    folder.mkdir()
    note, empty, large = (str(folder / name) for name in ("note.txt", "empty.txt", "large.txt"))
    async with shelf_of(fs=node_server("filesystem", folder) | {"excludeTools": ["move_file"]}) as host:
        for path, content in [(note, "crème\n"), (empty, ""), (large, "x" * 1_000_000)]:
            await call(host, "fs__write_file", {"path": path, "content": content})
        assert (await call(host, "fs__read_text_file", {"path": note})).text == "crème\n"
        assert (await call(host, "fs__read_text_file", {"path": empty})).text.strip()
        assert "cut" in (await call(host, "fs__read_text_file", {"path": large})).text[-200:]
        assert "note.txt" in (await call(host, "fs__list_directory", {"path": str(folder)})).text
        await call(host, "fs__read_media_file", {"path": note})
        await call(host, "fs__read_text_file", {"path": str(folder / "missing")}, fails=True)
        await call(host, "fs__move_file", {"source": note, "destination": f"{note}.old"}, fails=True)
    assert Path(note).read_text(encoding="utf-8") == "crème\n"


async def test_memory_outlasts_a_restart(node_server, tmp_path):
    entity = {"name": "jar", "entityType": "thing", "observations": ["holds cookies"]}
    async with shelf_of(memory=node_server("memory", MEMORY_FILE_PATH=str(tmp_path / "m.jsonl"))) as host:
        await call(host, "memory__create_entities", {"entities": [entity]})
        await host.stop("memory")
        await host.start("memory")
        found = await call(host, "memory__search_nodes", {"query": "cookies"})
    assert found.raw.structured_content["entities"] == [entity] and "has restarted" in found.text


async def test_github_and_gitlab_share_eight_names(node_server):
    """Listing only: a call would go to the real services."""
    github = node_server("github", GITHUB_PERSONAL_ACCESS_TOKEN="not-a-token")
    gitlab = node_server("gitlab", GITLAB_PERSONAL_ACCESS_TOKEN="not-a-token")
    async with shelf_of(github=github, gitlab=gitlab) as host:
        assert len(host.offered) == 26 + 9
        assert sorted(t.name for t in host.public_tool_list() if len(t.server_ids) == 2) == SHARED_NAMES
        with pytest.raises(AmbiguousTool, match=r"multiple servers \(github, gitlab\)"):
            await host.resolve("create_issue")
        assert "owner" in host.offered["github__create_issue"].input_schema["properties"]
        assert "project_id" in host.offered["gitlab__create_issue"].input_schema["properties"]


async def test_time():
    async with shelf_of(time={"command": sys.executable, "args": ["-m", "mcp_server_time"]}) as host:
        zones = {"source_timezone": "Asia/Tokyo", "target_timezone": "UTC"}
        assert "T03:00:00+00:00" in (await call(host, "time__convert_time", zones | {"time": "12:00"})).text
        await call(host, "time__get_current_time", {"timezone": "UTC"})
        await call(host, "time__get_current_time", {"timezone": "Nowhere/Else"}, fails=True)


async def test_git(git, git_server, tmp_path):
    for words in (
        ["init"],
        ["config", "user.name", "Test"],
        ["config", "user.email", "test@example.invalid"],
        ["config", "commit.gpgsign", "false"],
    ):
        subprocess.run([git, *words], cwd=tmp_path, check=True)
    (tmp_path / "jar.txt").write_text("3\n", encoding="utf-8")
    repo = {"repo_path": str(tmp_path)}
    async with shelf_of(git=git_server) as host:
        assert "jar.txt" in (await call(host, "git__git_status", repo)).text
        await call(host, "git__git_add", repo | {"files": ["jar.txt"]})
        await call(host, "git__git_commit", repo | {"message": "Fill the jar"})
        assert "Fill the jar" in (await call(host, "git__git_log", repo)).text
        await call(host, "git__git_show", repo | {"revision": "no-such-revision"}, fails=True)


@pytest.mark.parametrize("interface", INTERFACES)
async def test_neither_of_two_writes_in_one_reply_is_lost(interface, node_server, tmp_path):
    notes, memory = tmp_path.resolve() / "notes.txt", tmp_path / "memory.jsonl"
    notes.write_text("one two", encoding="utf-8")
    servers = {
        "files": node_server("filesystem", notes.parent) | {"autoApprove": ["*"]},
        "memory": node_server("memory", MEMORY_FILE_PATH=str(memory)) | {"autoApprove": ["*"]},
    }
    calls = []
    for word in ("one", "two"):
        edit = {"oldText": word, "newText": word.upper()}
        entity = {"name": f"note {word}", "entityType": "note", "observations": []}
        calls.append(("files__edit_file", {"path": str(notes), "edits": [edit]}))
        calls.append(("memory__create_entities", {"entities": [entity]}))
    await INTERFACES[interface](servers, [calls])
    assert notes.read_text(encoding="utf-8") == "ONE TWO"
    assert [json.loads(line)["name"] for line in memory.read_bytes().splitlines()] == ["note one", "note two"]


@pytest.mark.parametrize("asks", [False, True])
async def test_a_clients_roots_widen_a_server_only_if_its_entry_asks(asks, node_server, tmp_path):
    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=tmp_path.as_uri())])

    async def may_read():
        read = await client.call_tool("files__read_text_file", {"path": str(tmp_path / "outside.txt")})
        return not read.is_error

    (tmp_path / "inside").mkdir()
    (tmp_path / "outside.txt").write_text("private", encoding="utf-8")
    entry = node_server("filesystem", tmp_path / "inside") | {"clientRoots": asks}
    async with (
        Host.from_config({"files": entry}, for_gateway=True) as host,
        Client(Gateway(host, one_client=True).server, mode="legacy", list_roots_callback=roots) as client,
    ):
        for _ in range(600 if asks else 10):  # it asks for them in its own time
            if was_read := await may_read():
                break
            await asyncio.sleep(0.05)
    assert was_read == asks
