"""The list of commands, and how a run ends: 0 done, 1 failed, 2 wrong use."""

import io
import sys

from shelf import __version__
from shelf.errors import ShelfError, UsageError
from shelf.launch import defer_validators, run_quickly
from shelf.text import did_you_mean, shelf_command

# Each command's module is imported only when it runs.
COMMANDS = {
    "The course": {
        "demo": ("demo:demo", "See two tools collide, then the fix, then a dead server survived."),
        "lab": ("workbook:lab", "Open your own copies of the notebooks in JupyterLab."),
        "run": ("run:run", "Run a project, on the finished code or on yours."),
        "check": ("exercises:check", "Check your exercises, which are optional."),
        "grade": ("grade:grade", "Test your own host from the outside, stage by stage."),
        "hint": ("exercises:hint", "Get a nudge on a stage or an exercise; ask again for more."),
        "solution": ("exercises:solution", "Show an answer to a stage or an exercise."),
        "reset": ("exercises:reset", "Start an exercise afresh, keeping a copy of your work."),
        "model": ("model:model", "Run a host of your own on the practice model, or serve that over HTTP."),
        "eval": ("evals:evaluate", "Score a model on a shelf."),
        "app": ("app:app", "Watch the host decide, on a local web page."),
        "init": ("workbook:init", "Lay out the workbook in a folder."),
    },
    "The host": {
        "tools": ("tools:tools", "List the tools on the shelf, or describe one."),
        "call": ("tools:call", "Call one tool by hand."),
        "resources": ("resources:resources", "List the resources and their templates."),
        "read": ("resources:read", "Read one resource, or watch it."),
        "prompts": ("resources:prompts", "List the prompts, or describe one."),
        "prompt": ("resources:prompt", "Fill in one prompt."),
        "complete": (
            "resources:complete",
            "Suggest values for a prompt's argument or a template's variable.",
        ),
        "ask": ("chat:ask", "Put one request to a model that can use the shelf."),
        "chat": ("chat:chat", "Talk to a model that can use the shelf."),
        "conversations": ("conversations:conversations", "List or delete the saved conversations."),
        "replay": ("conversations:replay", "Show a saved conversation as it happened."),
        "cost": ("tools:cost", "Show what each server's tool definitions cost in tokens."),
        "doctor": ("doctor:doctor", "See whether this machine, or a config, is ready."),
        "login": ("login:login", "Sign in to a remote server."),
        "logout": ("login:logout", "Forget the sign-in to a remote server."),
        "serve": ("serve:serve", "Offer the curated shelf as one MCP server."),
    },
}
USE_AN_SDK = {"demo", "run", "eval", "app", *COMMANDS["The host"]} - {"conversations", "replay"}
INTERRUPTED = 130


def run_command(words: list[str]) -> int:
    from cyclopts import App, CycloptsError, Group, Parameter

    from shelf.cli.output import err

    app = App(
        name="shelf",
        help="Learn to build an MCP host. With no command: where you are in the course, and what to do next.",
        help_format="plaintext",
        version=__version__,
        default_parameter=Parameter(negative=""),
        result_action="return_value",
    )
    for title, commands in COMMANDS.items():
        group = Group.create_ordered(title)
        for position, (name, (target, summary)) in enumerate(commands.items()):
            app.command(f"shelf.cli.{target}", name=name, help=summary, group=group, sort_key=position)

    @app.default
    def progress() -> None:
        from shelf.cli.exercises import progress

        progress()

    known = [name for commands in COMMANDS.values() for name in commands]
    try:
        if words and not words[0].startswith("-") and words[0] not in known:
            advice = did_you_mean(words[0], known) or f" For the list, run: {shelf_command('--help')}"
            raise UsageError(f"There is no command '{words[0]}'.{advice}")
        return int(app(words, print_error=False, exit_on_error=False) or 0)
    except (CycloptsError, UsageError) as error:
        err(str(error))
        return 2
    except ShelfError as error:
        err(str(error))
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 0


def run_interruptibly(words: list[str]) -> int:
    """Ctrl-C can come during the imports, too."""
    try:
        if words and words[0] in USE_AN_SDK and "--help" not in words:
            defer_validators()
        return run_command(words)
    except KeyboardInterrupt:
        return INTERRUPTED


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a redirected Windows console is not UTF-8
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict", newline=None)
    run_quickly(lambda: sys.exit(run_interruptibly(sys.argv[1:])))
