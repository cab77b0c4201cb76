import json
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters, types

from shelf import Gateway, Host


@pytest.fixture(params=["legacy", "auto"], ids=["older-protocol", "newer-protocol"])
def mode(request):
    return request.param


@pytest.fixture(params=["older", "newer"], ids=["older-server", "newer-server"])
def era(request):
    return request.param


@pytest.fixture
def through(mode):
    """A client of a gateway in this process, over servers given as keywords. `can` has its options.

    Unless `wait` is given, the servers start first, so that no test hears a slow start announced.
    """

    @asynccontextmanager
    async def connect(
        *, rules=(), log=None, search=False, wait=None, answer=None, can=(), one_client=False, **servers
    ):
        heard, notices = [], []

        async def on_message(message):
            notices.append(message)
            if isinstance(message, types.ToolListChangedNotification):
                heard.append(message)

        config = {"mcpServers": servers, "rules": list(rules)}
        async with Host.from_config(config, wait=wait is None, log=log, for_gateway=True) as host:
            gateway = Gateway(host, search=search, wait=wait or 0, one_client=one_client)
            client = Client(
                gateway.server,
                mode=mode,
                message_handler=on_message,
                elicitation_callback=answer,
                **dict(can),
            )
            client.host, client.gateway, client.heard, client.notices = host, gateway, heard, notices
            async with client:
                if mode == "legacy":
                    yield client
                else:
                    async with client.listen(
                        tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
                    ):
                        yield client

    return connect


@pytest.fixture
def serve(tmp_path):
    """How to start `shelf serve` on a config file that holds the servers given as keywords."""

    def command(*options, **servers):
        path = tmp_path / "mcp.json"
        path.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
        words = ["-m", "shelf", "serve", "--config", str(path), *options]
        return StdioServerParameters(command=sys.executable, args=words)

    return command
