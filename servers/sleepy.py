"""A server that is slow to start: it sleeps before it serves."""

import time
from argparse import ArgumentParser

from shelf.toys import read_options, serve

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="how long to sleep (default: 3)")
    options = read_options(parser)
    if not 0 <= options.seconds <= 86_400:
        parser.error("--seconds must be between 0 and 86400")
    time.sleep(options.seconds)

    from fastmcp import FastMCP  # only now, so that sleeping costs next to nothing

    server = FastMCP("sleepy")

    @server.tool
    def yawn() -> str:
        """Yawn, and say how long the nap was."""
        return f"Yawn. I slept for {options.seconds:g} s."

    serve(server, options)
