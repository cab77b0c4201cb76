"""The scripts of the stages after the core. Each needs the core, and no other later project."""

from shelf.workbook.stages import steps
from shelf.workbook.stages.relay import TOKEN
from shelf.workbook.stages.servers import Exit, FakeServer, FakeTool, fresh_word
from shelf.workbook.stages.steps import require
from shelf.workbook.stages.trial import Trial


def play_env(trial: Trial) -> None:
    """A server needs the token in its entry's env, and inherits almost none of the host's variables. Pass
    that env to that server alone."""

    def need_token(event: str) -> None:
        if event == "start" and server.token != token:
            raise Exit(f"fatal: {TOKEN} is not set")

    token = fresh_word()
    server = FakeServer(settings={"env": {TOKEN: token}}, before=need_token)
    trial.start(server, other := FakeServer())
    steps.expect_request(trial)
    require(not server.starts or server.token == token, f"{server.id} was started without its {TOKEN}.")
    require(
        other.token is None,
        f"{other.id} was given {server.id}'s token.",
        "An entry's env is for that server alone. Don't put it in the host's own environment.",
    )
    steps.use_all(trial)
    steps.finish(trial)


def play_pages(trial: Trial) -> None:
    """A list of tools comes in pages. Ask again with each nextCursor, even an empty one, until none comes."""
    trial.start(server := FakeServer([FakeTool() for _ in range(7)], page_size=2))
    steps.expect_offers(trial, server)
    steps.use(trial, server, server.tools[-1])
    steps.finish(trial)


def play_http(trial: Trial) -> None:
    """An entry with a url has no command to start. Connect to it, over Streamable HTTP."""
    trial.start(FakeServer(over_http=True), FakeServer())
    steps.expect_request(trial)
    steps.use_all(trial)
    steps.finish(trial)
