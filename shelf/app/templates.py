"""A resource as a form: a template's blanks are its fields, and filling them in gives the URI."""

import re
from typing import TYPE_CHECKING
from urllib.parse import quote

from shelf.errors import UsageError
from shelf.host.resources import Resource
from shelf.host.tool import Json, Tool

if TYPE_CHECKING:
    from mcp.shared.uri_template import UriTemplate

# `{path*}` and `{/path*}` take several segments. The SDK keeps a value's slashes only for `{+path}`.
PATH_BLANK = re.compile(r"\{(/?)(\w+)\*\}")


def resource_as_tool(server_id: str, uri: str, definition: Json) -> Tool:
    """As `prompts.as_tool` does for a prompt, so that one list and one dialog serve all three."""
    blanks = required = ["uri"] if "uriTemplate" in definition else []  # unless it can be filled in
    if template := template_of(definition):
        blanks = template.variable_names
        required = [name for name in blanks if name not in template.query_variable_names]
    schema = {"properties": {name: {"type": "string"} for name in blanks}, "required": required}
    about = Resource(server_id, uri, definition).description
    return Tool(server_id, uri, about, schema, definition, method="resources/read")


def filled_uri(resource: Tool, values: Json) -> str:
    if missing := [name for name in resource.input_schema["required"] if name not in values]:
        raise UsageError(f"'{missing[0]}' is required.")
    if (template := template_of(resource.definition)) is None:
        return str(values.get("uri", resource.name))
    # `{+path}` would keep a "?" or a "#" too, which would end the path.
    paths = {name: quote(values[name]) for _, name in PATH_BLANK.findall(resource.name)}
    return template.expand(values | paths)


def template_of(definition: Json) -> "UriTemplate | None":
    """None for a plain resource, and for a template that the SDK can't read."""
    from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

    text = definition.get("uriTemplate")
    try:
        return UriTemplate.parse(PATH_BLANK.sub(r"\1{+\2}", text)) if isinstance(text, str) else None
    except InvalidUriTemplate:
        return None
