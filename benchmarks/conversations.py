"""What saving and continuing a conversation cost."""

import asyncio
from collections.abc import Iterator
from typing import Any

from measure import Row, in_turn, process_seconds

from shelf import Host
from shelf.agent.conversation import Conversation
from shelf.agent.models import open_model
from shelf.agent.saved.saver import Saver
from shelf.agent.saved.store import Store

REQUEST = "Encode 'abc' with the Caesar cipher."


async def save_turns(turns: int) -> None:
    async with Host.from_config() as host, open_model() as model:
        with Store() as store, Saver(store, host) as saver:
            conversation = Conversation(host, model, saver=saver)
            for _ in range(turns // 2):
                answer = await conversation.ask(REQUEST)
                assert answer.problem is None and [call.started for call in answer.calls] == [True]


def rows(rounds: int) -> Iterator[Row]:
    def shelf(*words: str) -> Any:
        return lambda: process_seconds("-m", "shelf", *words)

    saved, unsaved = in_turn(rounds, shelf("ask", REQUEST), shelf("ask", REQUEST, "--no-save"))
    yield Row("`shelf ask`", saved, "with `--no-save`", unsaved, 1.1)

    asyncio.run(save_turns(1000))
    continued, new = in_turn(rounds, shelf("chat", "--continue"), shelf("chat"))
    yield Row("`shelf chat --continue`, after 1,000 turns", continued, "a new chat", new, 1.1)
