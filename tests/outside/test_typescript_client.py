"""The gateway, through the official TypeScript clients."""

import base64
import html
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.scripted import scripted

CLOCK = re.compile(r"\d+:\d\d:\d\d(.[AP]M)?")
# A client that compiles output schemas would refuse the whole list for this one.
BROKEN = {
    "name": "broken",
    "inputSchema": {"type": "object"},
    "outputSchema": {"type": "object", "properties": {"a": {"$ref": "#/$defs/gone"}}},
}


@contextmanager
def gateway(transport, config):
    """What the client is pointed at: a command line, or a URL."""
    command = [sys.executable, "-m", "shelf", "serve", "--config", str(config), "--wait", "60"]
    if transport == "stdio":
        yield command
        return
    with subprocess.Popen([*command, "--http", "0"], stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield [process.stdout.readline().strip()]
        finally:
            process.terminate()


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("library", ["sdk", "client"])
def test_the_gateway(library, transport, node, npm_folder, node_server, tmp_path):
    servers = {
        "everything": node_server("everything", "stdio") | {"excludeTools": ["get-env"]},
        "s": scripted(tools=["question", "relist", BROKEN]),
    }
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
    with gateway(transport, config) as target:
        printed = subprocess.check_output(
            [node, Path(__file__).with_name("client.cjs"), library, *target],
            env=os.environ | {"NODE_PATH": str(npm_folder / "node_modules")},
            timeout=120,
        )
    seen = json.loads(printed)
    tools = {tool["name"]: tool for tool in seen["tools"]}
    assert seen["version"] == ("2026-07-28" if library == "client" else None)
    assert "s__broken" in tools and "everything__get-env" not in tools and seen["hidden"]["isError"]
    structured = tools["everything__get-structured-content"]
    assert structured["title"] and structured["annotations"]["readOnlyHint"]
    assert seen["structured"]["structuredContent"].keys() == structured["outputSchema"]["properties"].keys()
    assert [block["type"] for block in seen["image"]["content"]] == ["text", "image", "text"]
    assert json.loads(seen["answered"]["content"][0]["text"]) == {"action": "accept", "content": {"size": 3}}
    assert seen["announced"]


@pytest.mark.parametrize("library", ["sdk", "client"])
def test_nothing_of_server_everything_is_lost(library, node, npm_folder, node_server, tmp_path):
    def seen_by_client(*command):
        printed = subprocess.check_output(
            [node, Path(__file__).with_name("everything.cjs"), library, *command],
            env=os.environ | {"NODE_PATH": str(npm_folder / "node_modules")},
            encoding="utf-8",
            timeout=120,
        )
        seen = json.loads(CLOCK.sub("", printed.replace("everything asks: ", "")))
        for contents in (
            each for read in seen["reads"].values() for each in read if "dynamic/blob" in each["uri"]
        ):
            contents["blob"] = CLOCK.sub("", base64.b64decode(contents["blob"]).decode())
        return seen

    entry, config = node_server("everything", "stdio"), tmp_path / "mcp.json"
    config.write_text(
        json.dumps({"mcpServers": {"everything": entry | {"keepNames": True, "clientRoots": True}}}),
        encoding="utf-8",
    )
    direct = seen_by_client(entry["command"], *entry["args"])
    with gateway("stdio", config) as command:
        relayed = seen_by_client(*command)
    assert direct.pop("instructions").strip() in html.unescape(relayed.pop("instructions"))
    # The last report comes just before the result, and this client sometimes drops it.
    assert relayed.pop("progress")[:2] == direct.pop("progress")[:2] == [1, 2]
    assert len(direct["asked"]) == 3 and "file:///work" in str(direct["results"]["get-roots-list"])
    for part in direct:
        assert relayed[part] == direct[part], part
