"""The `shelf call` command."""

import os
import stat
import sys
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from cyclopts import Parameter

from shelf.cli.options import BUNDLED, AsJson, ShelfOptions
from shelf.cli.output import err, out, out_json
from shelf.cli.values import read_json_arguments, read_pairs
from shelf.errors import AmbiguousTool, ServerUnavailable
from shelf.text import did_you_mean, masked

if TYPE_CHECKING:
    from shelf.host.host import Host
    from shelf.host.results import Result


async def call(
    tool: str,
    /,
    *pairs: Annotated[str, Parameter(name="KEY=VALUE", json_list=False)],
    server_id: str | None = None,
    args: str = "{}",
    as_json: AsJson = False,
    shelf: ShelfOptions = BUNDLED,
) -> int:
    """Call one tool by hand.

    Parameters
    ----------
    tool
        A bare name such as secret_code, or a full one such as toolbox__secret_code.
    pairs
        The arguments. Each value takes the type that the tool's schema asks for.
    server_id
        Which server, where several offer the name.
    args
        The arguments as one JSON object.
    """
    from shelf.host.host import Host

    arguments = read_json_arguments(args)
    typed = read_pairs(pairs, arguments)
    config = shelf.load()
    # With the server named, there is no reason to start the others.
    if named := [spec for spec in config.servers if spec.id == server_id]:
        config = replace(config, servers=named)
    async with Host(config, wait=False, log=shelf.log) as host:
        result = await call_on(host, tool, server_id, arguments, typed)
    if as_json:
        out_json({"text": result.text, "is_error": result.is_error})
    elif not result.is_error and is_a_file(
        sys.stdout
    ):  # it obeys no control codes, so it gets the exact text
        sys.stdout.buffer.write(result.text.encode("utf-8") + b"\n")
    else:
        (err if result.is_error else out)(result.text)
    return int(result.is_error)


def is_a_file(stream: TextIO) -> bool:
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return False


async def call_on(
    host: "Host", name: str, server_id: str | None, arguments: dict[str, Any], typed: dict[str, str]
) -> "Result":
    from shelf.agent.forms import Field, fields_of
    from shelf.cli.person import Person
    from shelf.host.results import Result

    try:
        tool = await host.resolve(name, server_id)
    except AmbiguousTool as error:
        raise AmbiguousTool(f"{error}\nOn the command line, that is --server-id ID.") from None
    except ServerUnavailable as error:  # a failure, not a wrong use
        return Result.of(str(error), is_error=True)
    both_names = [*fields_of(tool.input_schema), *fields_of(tool.input_schema, tool.renamed)]
    fields = {field.name: field for field in both_names}
    for key, text in typed.items():
        if key not in fields and (nearest := did_you_mean(key, fields)):
            err(f"{tool.name} has no parameter called '{key}'.{nearest}", "yellow")
        field = fields.get(key) or Field(key, {}, {})
        arguments[key] = field.parse(text)
        if problem := field.wrong_type(arguments[key]):
            err(masked(f"{problem} '{text}' is sent anyway.", host.secrets), "yellow")
    person = Person(host.secrets)
    asking = person.answer if person.is_there else None
    return await host.call(tool.name, arguments, server_id=tool.server_id, ask_person=asking)
