"""Turning what a person types into arguments and addresses."""

from collections.abc import Iterable
from typing import Any

from shelf.agent.forms import Field, WrongType, fields_of, parse_object
from shelf.cli.output import err
from shelf.errors import UsageError
from shelf.host.tool import Tool, registry_key
from shelf.text import did_you_mean


def read_json_arguments(text: str) -> dict[str, Any]:
    try:
        return parse_object(text)
    except UsageError as error:
        raise UsageError(f"--args: {error}\nKEY=VALUE does the same, and needs no quotes.") from None


def read_pairs(pairs: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    typed: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise UsageError(
                f"'{pair}' is not KEY=VALUE.\nName each argument, as in message=\"hello there\"."
            )
        if key in typed or key in taken:
            raise UsageError(f"'{key}' is given twice.")
        typed[key] = value
    return typed


def typed_arguments(tool: Tool, typed: dict[str, str]) -> dict[str, Any]:
    """Each value in the type that the schema asks for. A likely slip gets a warning, and is sent."""
    both_names = [*fields_of(tool.input_schema), *fields_of(tool.input_schema, tool.renamed)]
    fields = {field.name: field for field in both_names}
    arguments = {}
    for key, text in typed.items():
        if key not in fields and (nearest := did_you_mean(key, fields)):
            err(f"{tool.name} has no parameter called '{key}'.{nearest}", "yellow")
        try:
            arguments[key] = fields.get(key, Field(key, {}, {})).parse(text)
        except WrongType as problem:
            arguments[key] = text
            err(f"{problem} What you typed is sent anyway, as text.", "yellow")
    return arguments


def read_address(address: str, server_id: str | None, servers: Iterable[str]) -> tuple[str, str | None]:
    """The URI and the server in a key such as `docs::file:///readme.txt`. Anything else is a bare URI."""
    for id in servers:
        if address.startswith(prefix := registry_key(id, "")):
            if server_id not in (None, id):
                raise UsageError(f"'{address}' names the server {id}, but --server-id names {server_id}.")
            return address.removeprefix(prefix), id
    return address, server_id
