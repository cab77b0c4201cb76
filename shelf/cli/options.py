"""The options that several commands share."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from shelf.agent.budgets import Limits
    from shelf.agent.models import Model
    from shelf.host.config.spec import Config
    from shelf.host.host import Host

AsJson = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]
Pair = Annotated[str, Parameter(name="KEY=VALUE", json_list=False)]
# Each use of the option adds one value, exactly as it was typed.
Repeated = Annotated[list[str], Parameter(json_list=False, show_default=False)]


@Parameter(name="*", group="Which servers")
@dataclass(frozen=True, kw_only=True)
class ShelfOptions:
    config: Path | None = None
    """A config file, from this or another MCP host. Without it or --server: the toy servers."""

    server: Repeated = field(default_factory=list)
    """A server's URL or command line. Repeat it for more servers."""

    log: Path | None = None
    """Append every decision about a call to this JSON Lines file."""

    @property
    def is_bundled(self) -> bool:
        return self.config is None and not self.server

    @property
    def words(self) -> list[str]:
        """The options that pick this shelf again, for a printed next step. A --server may hold a secret."""
        return ["--config", str(self.config)] if self.config else []

    def load(self) -> "Config":
        from shelf import toys
        from shelf.host.config import load_config, server_from_text
        from shelf.host.config.spec import Config

        if self.is_bundled:
            return load_config(toys.bundled())
        config = load_config(self.config) if self.config else Config(servers=())
        named = {spec.id: spec for spec in map(server_from_text, self.server)}
        return replace(config, servers=[*config.servers, *named.values()])

    def host(self, *, wait: bool = True) -> "Host":
        from shelf.host.host import Host

        return Host(self.load(), wait=wait, log=self.log)


@Parameter(name="*", group="Which model")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: str = "practice"
    """practice (offline and free), ollama:NAME (local and free), claude, or a model id."""

    base_url: str | None = None
    """Another Messages endpoint. It gets SHELF_API_KEY, and never your Anthropic key."""

    async def open(self) -> "Model":
        """On a thread, so that servers go on starting while the SDK is imported."""
        import asyncio

        from shelf.agent.models import open_model

        return await asyncio.to_thread(open_model, self.model, self.base_url)


@Parameter(name="*", group="What the model may do")
@dataclass(frozen=True, kw_only=True)
class AgentOptions:
    system: str | None = None
    """Your own system prompt. The servers' instructions follow it."""

    allow: Repeated = field(default_factory=list)
    """Let it call tools whose names fit this glob without asking, such as 'time__*'. Repeatable."""

    max_turns: int | None = None
    """Requests to the model, for each of yours."""

    max_calls: int | None = None
    """Tool calls, for each request."""

    max_tokens: int | None = None
    """Tokens read and written, for each request."""

    max_seconds: float | None = None
    """Time, for each request."""

    search: bool = False
    """Start it with one search tool, and let it find the others."""

    delegate: bool = False
    """Let it hand tasks to sub-agents with narrower shelves."""

    @property
    def chosen_limits(self) -> dict[str, float]:
        given = {what: getattr(self, f"max_{what}") for what in ("turns", "calls", "tokens", "seconds")}
        return {what: limit for what, limit in given.items() if limit is not None}

    def limits(self) -> "Limits":
        from shelf.agent.budgets import Limits

        return Limits(**self.chosen_limits)  # type: ignore[arg-type]


@Parameter(name="*", group="Saved conversations")
@dataclass(frozen=True, kw_only=True)
class SaveOptions:
    no_save: bool = False
    """Store nothing. SHELF_NO_SAVE=1 does the same."""

    @property
    def is_on(self) -> bool:
        from shelf.agent.saved.store import saving_is_on

        return not self.no_save and saving_is_on()


@Parameter(name="*", group="Saved conversations")
@dataclass(frozen=True, kw_only=True)
class ContinueOptions(SaveOptions):
    last: Annotated[bool, Parameter(name="--continue")] = False
    """Go on with the last saved conversation on this shelf."""

    conversation: int | None = None
    """Go on with the saved conversation that has this id."""

    @property
    def is_continuing(self) -> bool:
        return self.last or self.conversation is not None


BUNDLED, PRACTICE, DEFAULTS = ShelfOptions(), ModelOptions(), AgentOptions()
SAVED, NEW = SaveOptions(), ContinueOptions()


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TalkOptions:
    as_json: AsJson = False
    shelf: ShelfOptions = BUNDLED
    model: ModelOptions = PRACTICE
    agent: AgentOptions = DEFAULTS
    saved: ContinueOptions = NEW


AS_USUAL = TalkOptions()
