"""What every tab shares: the host, the model, sign-ins, and the settings from the command line."""

import asyncio
import importlib
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass, field

from shelf.agent.budgets import Limits
from shelf.agent.models import Model, open_model
from shelf.agent.saved.store import Store
from shelf.app.listings import Listings
from shelf.app.tasks import Tasks
from shelf.errors import ShelfError, UsageError
from shelf.host.config.spec import Config
from shelf.host.host import Host
from shelf.host.secrets import Secret
from shelf.host.tool import Json

FORGETFUL_SERVER, FORGETFUL_TOOL = "cookie-jar", "cookie_jar"
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "SHELF_API_KEY")


class SignIns:
    def __init__(self, host: Host, tasks: Tasks, on_change: Callable[[], None]) -> None:
        self._host, self._tasks, self._on_change = host, tasks, on_change
        self._under_way: dict[str, asyncio.Task[None]] = {}
        self._pages: dict[str, str] = {}
        self._problems: dict[str, str] = {}

    def view(self, server_id: str) -> Json | None:
        """None if the server has never asked for a sign-in."""
        authorizer, status = self._host.authorizers[server_id], self._host.servers.get(server_id)
        if authorizer.spec.oauth is None:
            return None
        is_needed = authorizer.refusal is not None
        # Tokens that can't be read sign nobody in, and signing out is the cure.
        is_stuck = not is_needed and status and status.state == "failed" and authorizer.folder.is_dir()
        view = {
            "is_needed": is_needed,
            "is_signed_in": authorizer.is_signed_in or bool(is_stuck),
            "is_under_way": server_id in self._under_way,
            "page": self._pages.get(server_id),
            "problem": self._problems.get(server_id) if is_needed else None,
        }
        return view if any(view.values()) else None

    def begin(self, server_id: str) -> None:
        """It outlasts the tab, which a phone may close to show the sign-in page."""

        async def show(url: str) -> None:
            self._pages[server_id] = url
            self._on_change()

        async def sign_in() -> None:
            try:
                await self._host.sign_in(server_id, show)
            except ShelfError as error:
                self._problems[server_id] = str(error)

        def ended(_: object) -> None:
            del self._under_way[server_id]
            self._pages.pop(server_id, None)
            self._on_change()

        if server_id not in self._under_way:
            self._problems.pop(server_id, None)
            self._under_way[server_id] = self._tasks.start(sign_in())
            self._under_way[server_id].add_done_callback(ended)
            self._on_change()

    def cancel(self, server_id: str) -> None:
        if task := self._under_way.get(server_id):
            task.cancel()


@dataclass
class AppState:
    host: Host
    model: Model | None  # None is the practice model, until its SDK has been imported
    _: KW_ONLY
    toys: bool  # whether this is the bundled shelf, the only one that may be broken on purpose
    limits: Limits
    allow: Sequence[str]
    search: bool
    delegate: bool
    cleanup: ExitStack  # closed once the servers have stopped
    system: str | None = None
    load_config: Callable[[], Config] | None = None  # None if there is no file to read again
    is_saving: bool = False
    store: Store = field(default_factory=Store)

    def __post_init__(self) -> None:
        self.starting = True  # until every server is first up or has failed
        self.on_change: Callable[[], None] = lambda: None
        # Ends a saved conversation in whichever tab has it, so that another can go on with it.
        self.release: Callable[[int], None] = lambda id: None
        self.tasks, self._switching = Tasks(), Tasks()
        self.listings = Listings(self.host, self.tasks, lambda: self.on_change())
        self.sign_ins = SignIns(self.host, self.tasks, lambda: self.on_change())

    def open(self) -> None:
        keys = [Secret(os.environ.get(name, "").strip()) for name in KEY_VARIABLES]
        keys = [key for key in keys if key.value and key.is_unmistakable]
        self.host.secrets.add("your API key", keys + (self.model.secrets if self.model else []))
        self.host.on_change(lambda: self.on_change())
        self._host_opening = self.tasks.start(self._open_host())
        self.model_opening = self.tasks.start(self._open_model())
        self.tasks.start(self._finish_starting())

    async def close(self) -> None:
        with self.cleanup, self.store:
            await asyncio.gather(self.tasks.close(), self._switching.close())
            await self.host.close()
            if self.model:
                await self.model.client.close()

    async def open_host(self) -> Host:
        await asyncio.shield(self._host_opening)
        return self.host

    async def settled(self) -> None:
        """Like the host's, but a server that is being restarted counts as still to come."""
        await self._switching.wait()
        await self.host.settled()

    async def _open_host(self) -> None:
        # On a thread, so that the page is served meanwhile.
        await asyncio.to_thread(importlib.import_module, "shelf.host.client.connection")
        await self.host.open()

    async def _open_model(self) -> Model:
        await self.open_host()  # first, so that the servers start during this import
        self.model = self.model or await asyncio.to_thread(open_model)
        self.on_change()
        return self.model

    async def _finish_starting(self) -> None:
        await (await self.open_host()).settled()
        self.on_change()
        self.starting = False

    def control_server(self, server_id: str, *, stop: bool, start: bool) -> None:
        async def switch() -> None:
            host = await self.open_host()
            if stop:
                await host.stop(server_id)
            if start:
                await host.start(server_id)

        self._switching.start(switch())

    @property
    def forgetful(self) -> bool:
        return self.toys and not self.host.specs[FORGETFUL_SERVER].exclude_tools

    def show_forgetful_jar(self, shown: bool) -> None:
        async def curate() -> None:
            (await self.open_host()).curate(FORGETFUL_SERVER, exclude=[] if shown else [FORGETFUL_TOOL])

        self.require_toys()
        self._switching.start(curate())

    def require_toys(self) -> None:
        if not self.toys:
            raise UsageError("This switch misroutes calls on purpose, so it works on the toy servers only.")
