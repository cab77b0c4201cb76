import asyncio
import sys
import uuid
from contextlib import suppress

import psutil
import pytest
from support.waiting import is_running, until

from shelf.host.settle import settle_all
from shelf.toys import over_http, toy
from shelf.workbook.connect import DidNotStart, connect, connect_all, disconnect

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
async def nothing_left_open(anyio_backend):
    yield
    await disconnect()


@pytest.fixture
def tag():
    """Marks the environment of this test's servers, so that their processes can be found."""
    return {"SHELF_TEST_TAG": uuid.uuid4().hex}


def processes(tag):
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if tag.items() <= child.environ().items() and is_running(child.pid):
                found.append(child.pid)
    return found


def sleeper(tag):
    return toy("sleepy", "--seconds", 600, env=tag)


async def test_it_opens_in_one_task_is_called_in_another_and_closes_in_a_third(tag):
    server = await asyncio.create_task(connect("recipes", toy("server-a", env=tag)))
    assert [tool.key for tool in server.tools] == ["recipes::search"]
    result = await asyncio.create_task(server.call("search", {"query": "rye"}))
    assert result.text == "Recipes for 'rye': Rye bread"
    assert processes(tag)
    await asyncio.create_task(disconnect("recipes"))
    assert not processes(tag)


async def test_connecting_again_replaces_the_process(tag):
    await connect("jar", toy("cookie-jar", env=tag))
    [first] = processes(tag)
    server = await connect("jar", toy("cookie-jar", env=tag))
    [second] = processes(tag)
    assert second != first
    assert (await server.call("secret_code", {"message": "abc"})).text == "def"


async def test_a_dead_server_says_its_last_words():
    with pytest.raises(DidNotStart, match=r"(?s)weather did not start.*status 1.*WEATHER_TOKEN is not set"):
        await connect("weather")


async def test_a_missing_command_is_named():
    with pytest.raises(DidNotStart, match="'no-such-program' was not found"):
        await connect("lost", {"command": "no-such-program"})


async def test_a_deadline_ends_the_process(tag):
    attempt = asyncio.create_task(connect("sleepy", sleeper(tag)))
    await until(lambda: processes(tag))
    outcomes = await settle_all({"sleepy": attempt}, timeout=0.01)
    assert isinstance(outcomes["sleepy"], TimeoutError)
    assert not processes(tag)


@pytest.mark.parametrize("steps", range(6))
async def test_being_cancelled_at_the_very_start_leaves_nothing(tag, steps):
    attempt = asyncio.create_task(connect("sleepy", sleeper(tag)))
    for _ in range(steps):
        await asyncio.sleep(0)
    attempt.cancel()
    await asyncio.wait([attempt])
    assert attempt.cancelled()
    await until(lambda: not processes(tag))


async def test_disconnecting_tells_whoever_is_still_waiting_and_spares_the_others(tag):
    first, second = (asyncio.create_task(connect(name, sleeper(tag))) for name in ("first", "second"))
    await until(lambda: len(processes(tag)) == 2)
    await asyncio.gather(disconnect("first"), disconnect("first"), disconnect("never connected"))
    with pytest.raises(DidNotStart, match="first did not start: it was disconnected"):
        await first
    assert len(processes(tag)) == 1
    await disconnect()
    with pytest.raises(DidNotStart):
        await second
    assert not processes(tag)


async def test_connect_all_reaches_a_url_and_reports_the_dead(capsys):
    dead = {"command": sys.executable, "args": ["-c", "raise SystemExit('out of flour')"]}
    async with over_http("server-a") as url:
        servers = await connect_all({"dead": dead, "recipes": {"url": url}})
        assert list(servers) == ["recipes"]
        assert "Lemon cake" in (await servers["recipes"].call("search", {"query": "cake"})).text
    assert "out of flour" in capsys.readouterr().out
