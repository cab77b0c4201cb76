"""A resource is known by its server and its URI. These say which server a URI means, and what is hidden."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import unquote

from shelf.errors import AmbiguousTool, UnknownTool
from shelf.host.config.spec import ServerSpec
from shelf.host.curation import is_hidden, matches


def template_glob(template: str) -> str:
    """A glob for every URI that a template such as `file:///notes/{name}` could stand for."""
    return re.sub(r"\{[^{}]*\}", "*", template)


def one_spelling(text: str) -> str:
    """Without what a server may ignore: case, %-escapes, Unicode's forms and the kind of slash."""
    return unicodedata.normalize("NFC", unquote(text)).strip().casefold().replace("\\", "/")


def plain_uri(uri: str) -> str:
    """One spelling of an address, without its query, its fragment, and empty or "." steps."""
    address = one_spelling(re.split(r"[?#]", uri)[0]).replace("file://localhost/", "file:///")
    return "/".join(step for step in address.split("/") if step not in ("", "."))


def matches_uri(uri: str, globs: Iterable[str]) -> bool:
    """Whether any glob fits a URI or a path, however each is spelled. Hiding and rules both ask this.

    A glob that has a query fits only a URI with those parameters, in any order and among any others.
    """
    address, parameters = plain_uri(uri), [one_spelling(part) for part in re.split("[?&#]", uri)[1:]]
    for glob in globs:
        wanted = map(one_spelling, re.split("[?&#]", glob)[1:] if re.search("[?#]", glob) else ())
        fits_address = any(matches(form, [plain_uri(glob)]) for form in (address, f"{address}/"))
        if fits_address and all(any(matches(given, [each]) for given in parameters) for each in wanted):
            return True
        # In a glob, "?" may also stand for one character, and "*" for a part of a query.
        whole = plain_uri(glob.replace("?", "%3F").replace("#", "%23"))
        if any(matches(form, [whole]) for form in (address, "?".join([address, *parameters]))):
            return True
    return False


def climbs(uri: str) -> bool:
    """Whether it has a ".." step, and so could lead anywhere."""
    return ".." in re.split(r"[/\\?#]", unquote(uri))


def is_hidden_uri(uri: str, include: Sequence[str] | None, exclude: Sequence[str]) -> bool:
    """Like `is_hidden`, but a hidden resource stays hidden however its URI is spelled."""
    # Only excluding is generous about spelling, so that a doubt never shows more.
    return climbs(uri) or is_hidden(uri, include, exclude) or matches_uri(uri, exclude)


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
