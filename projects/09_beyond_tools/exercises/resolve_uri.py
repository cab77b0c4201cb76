"""A person gives a bare URI. Return the id of the one server that it means, or refuse.

`offers` maps each server's id to what it lists: URIs, and templates, which have a "{" in them.
A server offers the URI if it lists exactly that text, or a template that fits. Neither way outranks the
other. To test a template, `template_glob` makes a glob of it, and `matches(uri, globs)` tries globs.

- If no server offers it, raise UnknownTool, with the URI in its message.
- If several do, raise AmbiguousTool with exactly these two sentences, a space between them, and the ids
  in `offers` order:

    Resource 'file:///readme.txt' is provided by multiple servers (bakery, garage).
    Specify the target server using the 'server_id' field.

    resolve_uri("recipes://scones", {"bakery": ["recipes://{name}"], "garage": []})  -> "bakery"
"""

# ruff: noqa: F401 - the imports are there for you to use
from collections.abc import Mapping, Sequence

from shelf.errors import AmbiguousTool, UnknownTool
from shelf.host.curation import matches
from shelf.host.uris import template_glob


def resolve_uri(uri: str, offers: Mapping[str, Sequence[str]]) -> str:
    raise NotImplementedError
