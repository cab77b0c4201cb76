"""A server with a parameter name that MCP allows and the Messages API refuses.

Servers that are generated from a web API have names like this one, taken from its query strings.
"""

from typing import Annotated

from fastmcp import FastMCP
from pydantic import Field

from shelf.toys import serve

server = FastMCP("timetable")
TRAINS = {"kyoto": ["08:15", "12:40"], "osaka": ["09:05", "17:30"]}


@server.tool
def departures(city: Annotated[str, Field(alias="filter[city]", description="The city to go to.")]) -> str:
    """List the trains that leave for a city."""
    return f"Made-up trains to {city}: {', '.join(TRAINS.get(city.casefold(), ['none']))}"


if __name__ == "__main__":
    serve(server)
