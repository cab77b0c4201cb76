"""A server that dies as many real ones do: it needs a token, and nobody has set it."""

import os
import sys
from typing import Annotated

from shelf.toys import serve

if __name__ == "__main__":
    if not os.environ.get("WEATHER_TOKEN"):
        sys.exit("fatal: WEATHER_TOKEN is not set")

    from fastmcp import FastMCP  # only now, so that dying is quick

    server = FastMCP("weather")

    @server.tool
    def forecast(city: Annotated[str, "The name of the city."]) -> str:
        """Give a made-up weather forecast for a city."""
        return f"Made-up forecast for {city}: mild, with a chance of crumbs."

    serve(server)
