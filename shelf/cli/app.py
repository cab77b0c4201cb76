"""The `shelf app` command."""

import threading
import webbrowser
from contextlib import ExitStack

from shelf import toys
from shelf.app.guard import Guard
from shelf.app.server import serve
from shelf.app.state import AppState
from shelf.cli.options import (
    BUNDLED,
    DEFAULTS,
    PRACTICE,
    SAVED,
    AgentOptions,
    ModelOptions,
    SaveOptions,
    ShelfOptions,
)
from shelf.cli.output import err, out
from shelf.cli.run import Mine, using_mine
from shelf.host.host import Host
from shelf.ports import listen


async def app(
    *,
    port: int = 0,
    no_browser: bool = False,
    mine: Mine = False,
    shelf: ShelfOptions = BUNDLED,
    model: ModelOptions = PRACTICE,
    agent: AgentOptions = DEFAULTS,
    save: SaveOptions = SAVED,
) -> None:
    """Watch the host decide, on a local web page.

    Parameters
    ----------
    port
        The port to listen on. 0 picks a free one.
    no_browser
        Only print the address.
    """

    def announce(guard: Guard) -> None:
        err("The app is at this address, which is for you alone. Ctrl-C stops it.", "dim")
        out(guard.url)
        if not no_browser:  # on a thread, since opening some browsers waits until they close
            threading.Thread(target=webbrowser.open, args=(guard.single_use_url(),), daemon=True).start()

    with ExitStack() as cleanup:
        listener = cleanup.enter_context(listen(port, "--port"))
        if mine:
            cleanup.enter_context(using_mine(shelf=shelf))
        if shelf.is_bundled:
            jar = cleanup.enter_context(toys.temporary_jar())
            host = Host.from_config(toys.bundled(jar), wait=False, log=shelf.log)
        else:
            host = shelf.host(wait=False)
        app_state = AppState(
            host,
            # Any other model can fail to open, and that is better said here than on the page.
            None if model == PRACTICE else await model.open(),
            toys=shelf.is_bundled,
            system=agent.system,
            limits=agent.limits(),
            allow=agent.allow,
            search=agent.search,
            delegate=agent.delegate,
            cleanup=cleanup,
            load_config=shelf.load if host.config.path and host.config.path.is_file() else None,
            is_saving=save.is_on and not mine,  # an exercise's mistake must not get into a saved one
        )
        await serve(app_state, listener, announce)
