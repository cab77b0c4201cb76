"""A resource is known by its server and its URI. These say which server a URI means, and what is hidden."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from shelf.errors import AmbiguousTool, UnknownTool
from shelf.host.config.spec import ServerSpec
from shelf.host.curation import is_hidden, matches


def template_glob(template: str) -> str:
    """A glob for every URI that a template such as `file:///notes/{name}` could stand for."""
    return re.sub(r"\{[^{}]*\}", "*", template)


def plain_uri(uri: str) -> str:
    """One spelling for the many that a server may read as the same resource."""
    address = unquote(re.split(r"[?#]", uri)[0]).strip().casefold().replace("\\", "/")
    parts = address.replace("file://localhost/", "file:///").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def is_hidden_uri(uri: str, include: Sequence[str] | None, exclude: Sequence[str]) -> bool:
    """Like `is_hidden`, but a hidden resource stays hidden however its URI is spelled."""
    if ".." in re.split(r"[/\\?#]", unquote(uri)):  # it could lead anywhere
        return True
    # Only excluding is generous about spelling, so that a doubt never shows more.
    return is_hidden(uri, include, exclude) or matches(plain_uri(uri), map(plain_uri, exclude))


def hides_uri(spec: ServerSpec, uri: str) -> bool:
    """An entry's lists may hold templates as well as globs."""
    if spec.include_resources is None and not spec.exclude_resources:
        return False
    include = None if spec.include_resources is None else list(map(template_glob, spec.include_resources))
    return is_hidden_uri(uri, include, list(map(template_glob, spec.exclude_resources)))


def resolve_uri(uri: str, offers: Mapping[str, Sequence[str]]) -> str:
    """The one server that a bare URI means. `offers` gives each server's URIs and templates."""
    servers = [
        server_id
        for server_id, listed in offers.items()
        if uri in listed or matches(uri, [template_glob(each) for each in listed if "{" in each])
    ]
    if not servers:
        raise UnknownTool(f"There is no resource '{uri}' on any server.")
    if len(servers) > 1:
        raise AmbiguousTool(
            f"Resource '{uri}' is provided by multiple servers ({', '.join(servers)}). "
            "Specify the target server using the 'server_id' field."
        )
    return servers[0]
