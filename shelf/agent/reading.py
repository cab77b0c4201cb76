"""The host's own tool for reading a resource, such as one that a result links to."""

from shelf.errors import UsageError
from shelf.host.tool import Json, api_tool

READ_RESOURCE = api_tool(
    "read_resource",
    "Read a resource by its URI, such as one that a tool's result links to.",
    {
        "type": "object",
        "properties": {
            "uri": {"type": "string", "description": "The resource's URI."},
            "server_id": {"type": "string", "description": "The server that has it. A link says which."},
        },
        "required": ["uri"],
    },
)


def read_address(arguments: Json) -> tuple[str, str | None]:
    uri, server_id = arguments.get("uri"), arguments.get("server_id")
    if not isinstance(uri, str) or not isinstance(server_id, str | None):
        raise UsageError("'uri' and 'server_id' must be strings.")
    return uri, server_id or None
