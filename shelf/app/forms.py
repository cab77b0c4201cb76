"""A tool or a resource as a form, and what the page sends back. It knows a field only by a handle."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from shelf.agent.forms import Field, as_typed
from shelf.app.masking import handle, name_behind
from shelf.errors import UsageError
from shelf.host.client.repair import as_json
from shelf.host.resources import Resource
from shelf.host.schemas import alternatives, restore_names
from shelf.host.tool import Json, Tool

if TYPE_CHECKING:
    from mcp.shared.uri_template import UriTemplate

OUTDATED = "The tool has changed since this form was made. Close it and open it again."
MAX_SHAPE_CHARS = 400
MAX_SHAPE_DEPTH = 6
# `{path*}` and `{/path*}` take several segments. The SDK keeps a value's slashes only for `{+path}`.
PATH_BLANK = re.compile(r"\{(/?)(\w+)\*\}")


def field_view(field: Field) -> Json:
    return {
        "id": handle(field.name),
        "name": field.name,
        "type": field.type,
        "control": field.control,
        "required": field.required,
        "description": field.description,
        "default": as_typed(field.default[field.name]) if field.default else None,
        "choices": [
            {"id": handle(text), "text": text, "label": label} for text, (label, _) in field.choices.items()
        ],
    }


def read_form(fields: list[Field], typed: Mapping[str, object]) -> Json:
    """A field left empty is left out, so that the server's default applies."""
    by_name = {field.name: field for field in fields}
    texts = {name_behind(id, by_name, OUTDATED): str(text) for id, text in typed.items() if text != ""}
    return {name: read_field(by_name[name], text) for name, text in texts.items()}


def read_field(field: Field, text: str) -> Any:
    if field.control == "several":
        return [field.choices[name_behind(id, field.choices, OUTDATED)][1] for id in text.split()]
    return field.parse(name_behind(text, field.choices, OUTDATED) if field.choices else text)


def write_field(field: Field, value: Any) -> str | None:
    """What `read_field` reads as this very value, if there is such a text."""
    text = as_typed(value)
    if field.choices:
        chosen = (
            list(map(as_typed, value)) if field.control == "several" and isinstance(value, list) else [text]
        )
        text = " ".join(handle(typed) for typed in field.choices if typed in chosen)
    with suppress(UsageError):
        if repr(read_field(field, text)) == repr(value):  # to Python, True equals 1
            return text
    return None


def shapes_of(tool: Tool) -> dict[str, str]:
    """What each parameter takes, written like the JSON to type: `[{"path": string, "line"?: integer}, …]`."""
    shapes = {}
    for name, schema in tool.input_schema.get("properties", {}).items():
        text = ""
        for piece in pieces(schema, tool, ()):  # only as many as are shown, since references can multiply
            if len(text := text + piece) > MAX_SHAPE_CHARS:
                text = text[:MAX_SHAPE_CHARS] + "…"
                break
        shapes[tool.renamed.get(name, name)] = text
    return shapes


def pieces(schema: Any, tool: Tool, inside: tuple[int, ...]) -> Iterator[str]:
    """`inside` holds the schemas around this one, since a type such as a tree contains itself."""
    may_open = id(schema) not in inside and len(inside) < MAX_SHAPE_DEPTH
    branches = alternatives(schema, tool.input_schema) or [{}]
    options = ((option, branch) for branch in branches for option in options_of(branch, tool))
    for n, (option, branch) in enumerate(options):
        yield " or " if n else ""
        if may_open and (members := members_of(option, branch, tool)):
            yield "[" if option == "array" else "{"
            for place, (before, part, after) in enumerate(members):
                yield (", " if place else "") + before
                yield from pieces(part, tool, (*inside, id(schema)))
                yield after
            yield "]" if option == "array" else "}"
        else:
            yield option


def options_of(schema: Json, tool: Tool) -> list[str]:
    """The values that it allows, as JSON, or else the names of its types."""
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return [as_json(restore_names(value, tool.renamed)) for value in values[:MAX_SHAPE_CHARS]]
    types = schema.get("type", "object" if "properties" in schema else "any")
    return [types] if isinstance(types, str) else types


def members_of(type: str, schema: Json, tool: Tool) -> list[tuple[str, Any, str]]:
    """The schemas inside an array or an object, each with what is written before and after it."""
    if type == "array":
        fixed = [("", part, "") for part in schema.get("prefixItems", ())]
        return fixed + ([("", schema["items"], ", …")] if schema.get("items") else [])
    if type != "object":
        return []
    required, others = set(schema.get("required", ())), schema.get("additionalProperties")
    named = [
        (as_json(tool.renamed.get(name, name)) + (": " if name in required else "?: "), part, "")
        for name, part in schema.get("properties", {}).items()
    ]
    return named + ([('"…": ', others, "")] if others and isinstance(others, dict) else [])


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
