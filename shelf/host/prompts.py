"""The prompts of every server. They are named, hidden and found by the same rules as tools."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from shelf.errors import ServerUnavailable, UsageError
from shelf.host.client.catalogue import Catalogue, Status
from shelf.host.config.spec import ServerSpec
from shelf.host.registry import Registry, visible_names
from shelf.host.resources import Listings, values_of
from shelf.host.results import Result, text_block
from shelf.host.tool import Json, Tool

NOT_ASKED = Status("failed", "it could not be asked for its prompts.")


def as_tool(server_id: str, definition: Json) -> Tool:
    """A prompt has a name and takes arguments, so the registry and the forms can treat it as a tool."""
    listed = definition.get("arguments")
    arguments = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    schema = {
        "type": "object",
        "properties": {
            str(each.get("name")): {"type": "string", "description": str(each.get("description") or "")}
            for each in arguments
        },
        "required": [str(each.get("name")) for each in arguments if each.get("required") is True],
    }
    description = str(definition.get("description") or definition.get("title") or "")
    return Tool(server_id, definition["name"], description, schema, definition)


def for_prompts(spec: ServerSpec) -> ServerSpec:
    """The spec with its lists of prompts in place of its lists of tools."""
    return replace(spec, include_tools=spec.include_prompts, exclude_tools=spec.exclude_prompts)


def with_roles(result: Result) -> Result:
    """Label a prompt's messages for a person, since some may put words in the model's mouth."""
    roles = [message.role for message in getattr(result.raw, "messages", ())]
    if roles in ([], ["user"]):
        return result
    content = []
    for role, said in zip(roles, result.content, strict=False):
        is_text = said["type"] == "text"
        content += [text_block(f"{role}: {said['text']}")] if is_text else [text_block(f"{role}:"), said]
    return replace(result, content=content)


@contextmanager
def worded_for_prompts() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        words = re.sub(r"^Tool\b", "Prompt", str(error))
        raise type(error)(re.sub(r"\b(no|a|any) tool(?=s? )", r"\1 prompt", words)) from None


class Prompts(Listings):
    async def listed(self, *, wait: bool = True) -> dict[str, Tool]:
        """Each visible prompt of the running servers, under its `server__prompt` name."""
        return self.registry(await self.list_everywhere("prompts", wait=wait)).by_name

    def registry(self, listings: Mapping[str, dict[str, Json] | None]) -> Registry:
        """Those listings, sorted into offered and hidden."""
        catalogues = {
            id: Catalogue([as_tool(id, definition) for definition in entries.values()])
            for id, entries in listings.items()
            if entries is not None
        }
        return Registry(map(for_prompts, self.specs.values()), catalogues)

    async def resolve(self, name: str, server_id: str | None = None) -> Tool:
        """The prompt behind a bare name, a `server__prompt` name or a key."""
        prefix, specs = self.registry({}).named_server(name), self.specs
        with worded_for_prompts():
            if prefix and server_id in (None, prefix):
                registry = self.registry(await self.list_everywhere("prompts", prefix))
                if prompt := registry.find_full(name, server_id):
                    return prompt
            listings = await self.list_everywhere("prompts", server_id)
            silent = {
                id: self._silence(id)
                for id, entries in listings.items()
                if entries is None and visible_names(for_prompts(specs[id]), [name])
            }
            return self.registry(listings).find_bare(name, server_id, silent)

    async def find(self, name: str) -> Tool:
        """The prompt behind a listed name. Asks only the servers that the name could belong to."""
        prefix, specs = self.registry({}).named_server(name), self.specs.values()
        listings: dict[str, dict[str, Json] | None] = {}
        for server_id in [prefix] if prefix else [spec.id for spec in specs if spec.keep_names]:
            listings |= await self.list_everywhere("prompts", server_id)
        if prefix and listings[prefix] is None:
            raise ServerUnavailable(self._silence(prefix).unavailable(prefix))
        with worded_for_prompts():
            return self.registry(listings).find_offered(name)

    def _silence(self, server_id: str) -> Status:
        status = self.connection(server_id).status
        return NOT_ASKED if status.state == "up" else status

    async def get(
        self,
        name: str,
        arguments: dict[str, str] | None = None,
        *,
        server_id: str | None = None,
        **options: Any,
    ) -> Result:
        """Fill in a prompt. The result's `.messages` can start a request to a model."""
        return await self.fill(await self.resolve(name, server_id), arguments, **options)

    async def fill(self, prompt: Tool, arguments: dict[str, str] | None, **options: Any) -> Result:
        """It is sent as a call to a tool of that server, so that rules and the log apply to it too."""
        getter = Tool(prompt.server_id, "prompts/get", method="prompts/get")
        return await self.request(getter, {"name": prompt.name, "arguments": arguments or {}}, **options)

    async def complete(
        self, name: str, argument: str, value: str, *, server_id: str | None = None, **options: Any
    ) -> list[str]:
        """What one argument could be. `known` gives the others."""
        prompt = await self.resolve(name, server_id)
        return values_of(await self.completion(prompt, argument, value, **options))

    async def completion(self, prompt: Tool, argument: str, value: str, **options: Any) -> Result:
        reference = {"type": "ref/prompt", "name": prompt.name}
        return await self._ask_completion(prompt.server_id, reference, argument, value, **options)
