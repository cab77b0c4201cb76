"""How data/0.1.0 was made. Run with the Python of a clone at 4e39c6d: `python make_data_0_1.py OUT`.

The tests never run this: the point of data/ is that today's code did not write it.
"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
import textwrap
import tomllib
from dataclasses import replace
from pathlib import Path

from shelf import Host, toys
from shelf.agent.pins import Pins
from shelf.cli.main import run_command
from shelf.host.config import load_config
from shelf.paths import PACKAGE
from shelf.workbook.lab import copy_notebooks

CLONE = PACKAGE.parent
OUT = Path(sys.argv[1]).resolve()
SERVER = Path(__file__).with_name("note_server.py").read_text("utf-8")
COMMAND = {"command": "python", "args": ["-c", SERVER], "env": {"NOTES_TOKEN": "made-up-token"}}
SERVERS = {
    "in-a-folder": COMMAND | {"cwd": "/"},
    "in-any-folder": COMMAND,
    "remote": {"url": "http://127.0.0.1:8765/mcp", "headers": {"Authorization": "Bearer made-up-token"}},
}


async def jar_and_log():
    config = toys.bundled(OUT / "jar.db") | {"rules": [{"server": "toolbox", "then": "deny"}]}
    async with Host.from_config(config, log=OUT / "log.jsonl") as host:
        await host.call("cookie_jar", {"action": "add", "count": 7}, server_id="durable-jar")
        await host.dispatch("toolbox__secret_code", {"message": "café"})


async def approvals():
    (OUT / "servers.json").write_text(json.dumps(SERVERS, indent=1) + "\n", encoding="utf-8")
    async with Host.from_config({"mcpServers": {"notes": COMMAND}}) as host:
        [tool] = host.offered.values()
    for spec in Host(load_config({"mcpServers": SERVERS})).specs.values():
        Pins(None, OUT / "approvals").remember(spec, replace(tool, server_id=spec.id))


def solved_workbook():
    run_command(["init", "."])
    run_command(["check"])
    for file in CLONE.glob("tests/exercises/answers/*.toml"):
        for id, answers in tomllib.loads(file.read_text("utf-8")).items():
            copy, code = Path("mine", file.stem, f"{id}.py"), answers["right"]
            text = copy.read_text("utf-8")
            if f"def {id}(" in code:
                text = text[: text.index(f"def {id}(")] + code
            else:
                text = text.replace("    raise NotImplementedError\n", textwrap.indent(code, "    "))
            copy.write_text(text, encoding="utf-8")
    assert run_command(["check"]) == run_command(["check", "route"]) == run_command(["hint", "route"]) == 0
    for name in (".progress.json", "02_many_servers/split_name.py", "03_curated_shelf/route.py"):
        (OUT / "mine" / name).parent.mkdir(exist_ok=True)
        shutil.copy(f"mine/{name}", OUT / "mine" / name)
    copy_notebooks(Path.cwd())
    shutil.copy("mine/notebooks/00_async.ipynb", OUT / "00_async.ipynb.json")


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    asyncio.run(jar_and_log())
    asyncio.run(approvals())
    solved_workbook()
    shutil.copy(CLONE / "evals/05_ask_first.toml", OUT / "cases.toml")
