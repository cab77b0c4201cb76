"""The `shelf call` command."""

from shelf.cli.direct import at_terminal, open_for, show_result
from shelf.cli.options import BUNDLED, AsJson, Pair, ServerId, ShelfOptions
from shelf.cli.result_files import Save, prepare_folder
from shelf.cli.values import read_json_arguments, read_pairs, typed_arguments
from shelf.errors import ServerUnavailable


async def call(
    tool: str,
    /,
    *pairs: Pair,
    server_id: ServerId = None,
    args: str = "{}",
    save: Save = None,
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
    args
        The arguments as one JSON object.
    """
    from shelf.host.results import Result

    arguments = read_json_arguments(args)
    typed = read_pairs(pairs, arguments)
    prepare_folder(save)
    async with open_for(shelf, tool, server_id) as host:
        try:
            found = await host.resolve(tool, server_id)
        except ServerUnavailable as error:
            result = Result.of(str(error), is_error=True)
        else:
            arguments |= typed_arguments(found, typed)
            result = await host.call(found.name, arguments, server_id=found.server_id, **at_terminal(host))
        structured = result.raw and result.raw.structured_content
        more = {} if structured is None else {"structured_content": structured}
        return show_result(result, as_json=as_json, save=save, more=more)
