"""The durable jar's promises, tested on real processes."""

import asyncio
import itertools
import re
import sqlite3
import subprocess
from contextlib import AsyncExitStack, closing, suppress

import psutil
import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client

from shelf import toy

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def durable(load):
    return load("durable-jar")


@pytest.fixture
def jar(tmp_path):
    return tmp_path / "new földer" / "jar #1.sqlite3"


def connect(jar, errlog):
    entry = toy("durable-jar", "--jar", jar)
    return Client(stdio_client(StdioServerParameters(command=entry["command"], args=entry["args"]), errlog))


@pytest.fixture
def errlog(tmp_path):
    with (tmp_path / "stderr").open("w+", encoding="utf-8") as file:
        yield file


def stored(durable, jar):
    with closing(durable.open_jar(jar)) as db:
        return durable.change_jar(db, 0)


def test_eating_too_many_changes_nothing(durable, jar):
    with closing(durable.open_jar(jar)) as db:
        assert durable.change_jar(db, 2) == 2
        with pytest.raises(ValueError, match="Can't eat 3: the jar holds 2"):
            durable.change_jar(db, -3)
        assert durable.change_jar(db, -2) == 0


async def test_servers_that_share_a_jar_lose_no_cookie_and_eat_none_twice(durable, jar, errlog):
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(connect(jar, errlog)) for _ in range(2)]
        jar.unlink()  # so that the calls below also race to make it

        def calls(action, times):
            return (client.call_tool("cookie_jar", {"action": action}) for client in clients * times)

        added = await asyncio.gather(*calls("add", 15))
        assert sorted(int(re.search(r"\d+", each.content[0].text)[0]) for each in added) == [*range(1, 31)]
        eaten = await asyncio.gather(*calls("eat", 20))
        refusals = [each.content[0].text for each in eaten if each.is_error]
        assert refusals == ["Can't eat 1: the jar holds 0."] * 10
    assert stored(durable, jar) == 0
    errlog.seek(0)
    assert errlog.read() == ""  # no banner, and no log of the refusals


async def test_a_killed_server_keeps_every_acknowledged_cookie(durable, jar, errlog):
    acknowledged, sent = 0, itertools.count()
    async with connect(jar, errlog) as client:
        servers = [each for each in psutil.Process().children(recursive=True) if runs_on(each, jar)]

        async def add_until_killed():
            nonlocal acknowledged
            with pytest.raises(MCPError):
                while next(sent) < 1000:
                    assert not (await client.call_tool("cookie_jar", {"action": "add"})).is_error
                    acknowledged += 1
                    if acknowledged == 20:
                        for server in servers:
                            with suppress(psutil.NoSuchProcess):  # on Windows it ends with its launcher
                                server.kill()

        await asyncio.gather(*(add_until_killed() for _ in range(4)))
    assert 20 <= acknowledged <= stored(durable, jar) <= next(sent)


def runs_on(process, jar):
    try:
        return str(jar) in process.cmdline()
    except psutil.Error:
        return False


@pytest.mark.parametrize("content", [b"x", b"my shopping list\n" * 100])
def test_a_file_that_is_no_database_is_refused_untouched(durable, tmp_path, content):
    path = tmp_path / "notes.txt"
    path.write_bytes(content)
    with pytest.raises((ValueError, sqlite3.DatabaseError), match="not a"):
        durable.open_jar(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database_is_refused_untouched(durable, tmp_path, journal):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            f"PRAGMA journal_mode = {journal}; CREATE TABLE jar (cookies); PRAGMA user_version = 1"
        )
    before = path.read_bytes()
    with pytest.raises(ValueError, match="not a cookie jar"):
        durable.open_jar(path)
    assert path.read_bytes() == before


def test_the_server_refuses_a_newer_jar_in_one_line(durable, jar):
    with closing(durable.open_jar(jar)) as db:
        db.execute("PRAGMA user_version = 2")
    before = jar.read_bytes()
    entry = toy("durable-jar", "--jar", jar)
    done = subprocess.run([entry["command"], *entry["args"]], input=b"", capture_output=True, timeout=120)
    assert done.returncode == 1
    assert b"newer One Shelf" in done.stderr and len(done.stderr.splitlines()) == 1
    assert jar.read_bytes() == before
