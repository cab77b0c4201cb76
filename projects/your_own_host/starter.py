"""My MCP host, on the `mcp` and `anthropic` packages alone.

Run it as: python host.py CONFIG QUESTION
`shelf grade` does that for you, and says what to add next.
"""

import asyncio
import sys
from pathlib import Path

MODEL = "practice"  # free, from `shelf model`. Put the id of a Claude model here, and you pay for it


async def main(config: Path, question: str) -> None:
    """Put the question to the model, and print its answer."""


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
