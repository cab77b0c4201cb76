"""Whether a server's schema can go to a client as it is."""

from collections.abc import Iterator
from contextlib import suppress

from shelf.host.client.repair import repair_schema
from shelf.host.schemas import follow
from shelf.host.tool import Json, Unusable


def is_sound(schema: Json) -> bool:
    """Some clients compile every output schema as they list, and give up on the list if one is broken."""
    plain = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    with suppress(Unusable):
        if repair_schema(plain)[0] == plain:  # nearly all are, and the full check is slow
            return True
    from jsonschema import Draft7Validator, Draft202012Validator

    dialect = Draft7Validator if "draft-0" in str(schema.get("$schema")) else Draft202012Validator
    well_formed = dialect(dialect.META_SCHEMA).is_valid(schema)
    return well_formed and all(follow(schema, target) is not None for target in references(schema))


def references(node: object) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"]
    if isinstance(node, dict | list):
        for part in node.values() if isinstance(node, dict) else node:
            yield from references(part)
