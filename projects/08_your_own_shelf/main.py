"""Project 08: a config file, and servers that someone else wrote."""

import asyncio
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from shelf import Host
from shelf.agent.approvals import Gate
from shelf.agent.conversation import Conversation
from shelf.agent.models import Model, open_model
from shelf.agent.pins import Pins
from shelf.host.results import Result

MODEL = "practice"

CONFIG = Path(__file__).with_name("mcp.json")  # the servers come from a file, as in any other host
REQUEST = "Convert 09:00 from Asia/Tokyo to Asia/Kolkata, and list the trains to Kyoto."


def in_short(result: Result | None) -> str:
    """The time server's answer holds today's date, so we keep only its times of day."""
    text = result.text if result else ""
    return " is ".join(re.findall(r"\dT(\d\d:\d\d)", text)) or text


async def ask(host: Host, model: Model, allow: list[str]) -> None:
    print(f"\nWith --allow {' --allow '.join(allow)}")
    with tempfile.TemporaryDirectory() as folder:
        # Nothing in the file is approved, so `is_allowed` checks each call against the globs.
        gate = Gate(host, allow=allow, pins=Pins(None, Path(folder) / "pins"))
        answer = await Conversation(host, model, gate=gate).ask(REQUEST)
    if not answer.calls:
        print("  The model called no tool.")
    for call in answer.calls:
        print(f"  {call.name} {json.dumps(call.arguments)}\n    {in_short(call.result)}")


async def main(model: Model) -> None:
    os.environ.setdefault("SHELF_PYTHON", sys.executable)  # the file's ${SHELF_PYTHON}
    async with Host.from_config(CONFIG) as host:
        for server_id, status in host.servers.items():
            print(f"{server_id}: {status.reason or status.state}")
        for name, tool in host.offered.items():
            # The model sees a stand-in, and `restore_names` puts the real name back in each call.
            for stand_in, real in tool.renamed.items():
                print(f"{name}: '{real}' is offered as '{stand_in}'")

        print(f"\n> {REQUEST}")
        await ask(host, model, ["time__*", "departures"])


if __name__ == "__main__":
    asyncio.run(main(open_model(MODEL)))
