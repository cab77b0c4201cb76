import os
import re
import sys
import tempfile

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from shelf.workbook.turns import expect


def entry(entry, kitchen):
    command, args = entry.get("command"), entry.get("args")
    expect(isinstance(command, str), "`command` is one string: the program to run.")
    expect(
        not command.endswith("kitchen.py"),
        "No shell reads `command`, so the host looks for a program with that whole name. The script goes in"
        " `args`.",
    )
    expect(isinstance(args, list) and len(args) == 1, "`args` is a list, with the script as its one item.")
    expect(isinstance(args[0], str), "JSON has no paths. Use `str(kitchen)`.")
    expect(
        os.path.isabs(args[0])
        and kitchen.exists()
        and os.path.realpath(args[0]) == os.path.realpath(kitchen),
        "The host may run in any folder, so give the script's full path.",
    )
    expect(
        command == sys.executable,
        f"The host's `{command}` may be another Python, with no `fastmcp`. Give this one's full path.",
    )


async def my_server(my_server):
    expect(my_server.read_bytes().strip(), "`mine/server.py` is empty. Write your server there, and save it.")
    command = StdioServerParameters(command=sys.executable, args=[str(my_server)])
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
        try:
            async with Client(stdio_client(command, errlog=stderr)) as client:
                tools = {tool.name: tool for tool in (await client.list_tools()).tools}
                results = [await client.call_tool("to_celsius", {"fahrenheit": f}) for f in (212, -40, -500)]
        except Exception:
            stderr.seek(0)
            last_words = "\n".join(stderr.read().strip().splitlines()[-4:])
            expect(last_words, "Your file ran to its end and exited. Does it call `server.run`?")
            expect(False, f"Your server stopped. Its last words:\n{last_words}")

    expect(tools, "It starts, and lists no tools. Put `@server.tool` on the function, above `server.run`.")
    expect("to_celsius" in tools, f"It lists {', '.join(tools)}. Call the function `to_celsius`.")
    tool = tools["to_celsius"]
    expect(tool.description, "The tool has no description for a model to choose it by. Add a docstring.")
    argument = tool.input_schema.get("properties", {}).get("fahrenheit")
    expect(argument is not None, "Call its argument `fahrenheit`.")
    expect(argument.get("type") == "number", "Give `fahrenheit` the type `float`, so that calls are checked.")

    *texts, refusal = (" ".join(part.text for part in result.content) for result in results)
    for fahrenheit, celsius, text, result in zip((212, -40), (100, -40), texts, results, strict=False):
        numbers = [round(float(number)) for number in re.findall(r"-?\d+\.?\d*", text)]
        expect(
            celsius in numbers and not result.is_error, f"For {fahrenheit} it said {text!r}, not {celsius}."
        )
    expect(
        results[-1].is_error,
        f"For -500 it returned {refusal!r}, which counts as a success. To fail, raise `ToolError`.",
    )
    expect(
        not refusal.startswith("Error calling tool"),
        "For -500 it raised an ordinary exception, which is logged as a crash. Raise `ToolError`.",
    )
