"""Project 11: a conversation that outgrows the model's window, and one that outlives its host."""

import asyncio
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from shelf import Host
from shelf.agent.conversation import Conversation
from shelf.agent.events import Event, Notice
from shelf.agent.models import Model, open_model, practice_model
from shelf.agent.saved.saver import Saver
from shelf.agent.saved.store import Store
from shelf.toys import over_http, toy

MODEL = "practice"
WINDOW = 8_000


def show_notice(event: Event) -> None:
    if isinstance(event, Notice):
        print(f"    {event.text}")


async def fill_the_window() -> None:
    """Always on the practice model: a real window would take a long time to fill, and might be billed."""
    async with Host.from_config({"logbook": toy("logbook")}) as host, practice_model(WINDOW) as model:
        conversation = Conversation(host, model, on_event=show_notice)
        for day in range(1, 10):
            print(f"  > Read the log for day {day}.")
            # New: when a request is too long, `cut_middle` and `messages_to_drop` make room.
            await conversation.ask(f"Read the log for day {day}.")


async def outlive_the_host(model: Model, url: str, path: Path) -> None:
    print("  > Add 3 cookies.")
    doomed = Path(__file__).with_name("doomed_host.py")
    command = [sys.executable, "-m", "shelf.launch", str(doomed), url, str(path)]  # a quicker `python`
    died = await asyncio.to_thread(subprocess.run, command)
    print(f"    The host died, with status {died.returncode}. We start another.")

    async with Host.from_config({"jar": {"url": url, "autoApprove": ["*"]}}) as host:
        # New: `known_results` works out from the saved events which calls must not be sent again.
        with Store(path) as store, Saver(store, host, store.conversations()[0].id) as saver:
            conversation = Conversation(host, model, saver=saver, on_event=show_notice)
            await conversation.resume()
            print("  > Count the cookies.")
            answer = await conversation.ask("Count the cookies.")
            if not answer.calls:
                print("    The model called no tool.")
            for call in answer.calls:
                print(textwrap.indent(call.result.text if call.result else "No result.", "    "))


async def main(model: Model) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        async with over_http("durable-jar", "--jar", Path(folder, "jar.sqlite3")) as url:
            print(f"The practice model, with a window of {WINDOW:,} tokens")
            await fill_the_window()
            print("\nA host that dies, and a server that doesn't")
            await outlive_the_host(model, url, Path(folder, "conversations.sqlite3"))


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
