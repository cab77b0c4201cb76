"""An MCP host in one file, on the `mcp` and `anthropic` packages alone.

Run it as: python host.py CONFIG QUESTION
"""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from anthropic import AsyncAnthropic

MODEL = "practice"  # free, from `shelf model`. Put the id of a Claude model here, and you pay for it

model = AsyncAnthropic()  # it reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY


async def converse(messages: list[Any]) -> None:
    """Send the messages to the model, and print its answer."""


async def main(config: Path, question: str = "") -> None:
    await converse([{"role": "user", "content": question}])


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    if MODEL == "practice" and "ANTHROPIC_BASE_URL" not in os.environ:
        sys.exit("The practice model is not running. Run this as: shelf model -- python ...")
    asyncio.run(main(Path(sys.argv[1]), *sys.argv[2:]))
