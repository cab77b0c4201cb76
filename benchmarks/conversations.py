"""What saving and continuing a conversation cost, and whether a long chat stays level."""

import asyncio
import base64
import gc
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2
import psutil
from measure import SCRIPTED, Row, in_turn, process_seconds

from shelf import Host, practice
from shelf.agent.conversation import Conversation
from shelf.agent.events import Event, TurnEnded, TurnStarted
from shelf.agent.history import files_in
from shelf.agent.models import Model, foreign_client, open_model
from shelf.agent.saved.saver import Saver
from shelf.agent.saved.store import Store
from shelf.practice.endpoint import error

REQUEST = "Encode 'abc' with the Caesar cipher."
WINDOW, MAX_IMAGES, MAX_BYTES, IMAGE_TOKENS = 100_000, 20, 32_000_000, 1_600
SCREENSHOT = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (2500).to_bytes(4) * 2 + bytes(300_000)
RESULTS = {
    "report": {"type": "text", "text": "word " * 19_000},
    "screen": {"type": "image", "mimeType": "image/png", "data": base64.b64encode(SCREENSHOT).decode()},
}


async def timed(conversation: Conversation, text: str) -> float:
    began = time.perf_counter()
    answer = await conversation.ask(text)
    assert answer.problem is None and [call.started for call in answer.calls] == [True]
    return time.perf_counter() - began


async def request_seconds(chats: int) -> list[float]:
    """Saved and unsaved, taking turns, in chats of ten requests with a call each."""
    laps = []
    async with Host.from_config() as host, open_model() as model:
        with Store() as store:
            for _ in range(chats):
                both = Conversation(host, model, saver=Saver(store, host)), Conversation(host, model)
                laps += [[await timed(conversation, REQUEST) for conversation in both] for _ in range(10)]
    return [statistics.median(column) for column in zip(*laps, strict=True)]


async def save_turns(turns: int) -> None:
    async with Host.from_config() as host, open_model() as model:
        with Store() as store, Saver(store, host) as saver:
            conversation = Conversation(host, model, saver=saver)
            for _ in range(turns // 2):
                await timed(conversation, REQUEST)


def with_limits(request: httpx2.Request) -> httpx2.Response:
    """The practice model, with a window and the API's limits on images and bytes."""
    body = json.loads(request.content)
    images = files_in(body["messages"])
    for image in images:
        image["source"]["data"] = ""  # the API counts an image by its pixels
    if len(request.content) > MAX_BYTES:
        status, kind, content = error(413, "request_too_large", "Request exceeds the maximum size")
    elif len(images) > MAX_IMAGES:
        status, kind, content = error(400, "invalid_request_error", "too large for many-image requests")
    else:
        status, kind, content = practice.respond(request.url.path, body, WINDOW - IMAGE_TOKENS * len(images))
    return httpx2.Response(status, headers={"content-type": kind}, content=content)


def giving(name: str, folder: Path) -> dict[str, Any]:
    """A server whose result is too long for a command line, so its script is in a file."""
    script = {"tools": ["show"], "listings": {"tools/call": {"content": [RESULTS[name]]}}}
    (folder / name).write_text(json.dumps(script), encoding="utf-8")
    program = (
        "import json, runpy, sys; runpy.run_path(sys.argv[1])['Server'](json.load(open(sys.argv[2]))).serve()"
    )
    args = ["-c", program, str(SCRIPTED), str(folder / name)]
    return {"command": sys.executable, "args": args, "autoApprove": ["*"]}


class ModelClock:
    """Adds up the time from each request to the model to its reply: the SDK's, and the stand-in's."""

    seconds = 0.0

    def __call__(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self.seconds -= time.perf_counter()
        elif isinstance(event, TurnEnded):
            self.seconds += time.perf_counter()


async def long_chat(is_saved: bool, folder: Path) -> list[tuple[float, float, float]]:
    """For each hundred of 400 requests: the mean time, the host's own part, and the process's peak size."""
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(with_limits), trust_env=False)
    model, hundreds = Model(foreign_client("http://practice.invalid", "no-key", http, 0), practice.NAME), []
    async with Host.from_config({name: giving(name, folder) for name in RESULTS}) as host, model:
        with Store(folder / "long.sqlite3") as store:
            conversation = Conversation(host, model, saver=Saver(store, host) if is_saved else None)
            for _ in range(4):
                seconds, sizes = [], []
                conversation.on_event = clock = ModelClock()
                for _ in range(10):
                    seconds += [await timed(conversation, f"Call {name}__show") for name in [*RESULTS] * 5]
                    gc.collect()
                    sizes.append(psutil.Process().memory_info().rss / 2**20)
                hundreds.append((sum(seconds) / 100, (sum(seconds) - clock.seconds) / 100, max(sizes)))
    return hundreds


def rows(rounds: int) -> Iterator[Row]:
    def shelf(*words: str) -> Any:
        return lambda: process_seconds("-m", "shelf", *words)

    # First, or memory that the other measures had freed could hide any growth.
    for is_saved, what in (False, "not saved"), (True, "saved"):
        with tempfile.TemporaryDirectory() as folder:
            times, own, sizes = zip(*asyncio.run(long_chat(is_saved, Path(folder))), strict=True)
        yield Row(f"A long chat, {what}: mean time of requests 101 to 200", times[1], "1 to 100", times[0])
        yield Row("The host's own part of that", own[1], "1 to 100", own[0])
        yield Row("The whole time of requests 201 to 400", sum(times[2:]) / 2, "1 to 200", sum(times[:2]) / 2)
        yield Row("Its peak memory in requests 101 to 400", max(sizes[1:]), "1 to 100", sizes[0], unit="MB")

    saved, unsaved = asyncio.run(request_seconds(4 * rounds))
    yield Row("A request with one call, saved", saved, "not saved", unsaved, 1.1)
    saved, unsaved = in_turn(rounds, shelf("ask", REQUEST), shelf("ask", REQUEST, "--no-save"))
    yield Row("`shelf ask`", saved, "with `--no-save`", unsaved, 1.1)

    asyncio.run(save_turns(1000))
    continued, new = in_turn(rounds, shelf("chat", "--continue"), shelf("chat"))
    yield Row("`shelf chat --continue`, after 1,000 turns", continued, "a new chat", new, 1.1)
    listed, replayed = in_turn(rounds, shelf("conversations"), shelf("replay"))
    yield Row("`shelf conversations`", listed)
    yield Row("`shelf replay`, of those 1,000 turns", replayed)
