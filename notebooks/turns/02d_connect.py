import os
import sys

from mcp import Client

from shelf.workbook.turns import expect


def explain(explain):
    def group(error):
        return ExceptionGroup("unhandled errors in a TaskGroup", [error])

    closed = ConnectionError("Connection closed")
    said = explain(group(closed))
    expect(isinstance(said, str), f"It gave {said!r}. Return the error's words, as a string.")
    expect(said == "Connection closed", f"It gave {said!r}. The real error is in `error.exceptions[0]`.")
    said = explain(group(group(group(closed))))
    expect(said == "Connection closed", f"For groups within groups it gave {said!r}. Use a loop.")
    said = explain(closed)
    expect(said == "Connection closed", f"For an error in no group it gave {said!r}.")
    said = explain(TimeoutError())
    expect(said == "TimeoutError", f"For a timeout it gave {said!r}. Fall back on `type(error).__name__`.")


def client_for(client_for):
    def command_of(entry):
        try:
            client = client_for(entry)
        except KeyError as missing:
            expect(False, f"An entry need not have {missing}. Read it with `.get`.")
        expect(isinstance(client, Client), "Return a `Client`, not yet entered.")
        return client.server

    command = command_of({"command": sys.executable, "args": ["a.py"], "env": {"TOKEN": "abc"}})
    env = command.env or {}
    expect(
        not env.keys() & os.environ.keys() - {"TOKEN"},
        "That hands our own environment to the server, keys and all. Pass only the entry's `env`.",
    )
    expect(env == {"TOKEN": "abc"}, "The entry's token never reaches its server. Pass it as `env=`.")
    expect(
        (command.command, command.args) == (sys.executable, ["a.py"]), "Keep the `command` and the `args`."
    )
    expect(not command_of({"command": sys.executable}).env, "An entry with no `env` should be given nothing.")
