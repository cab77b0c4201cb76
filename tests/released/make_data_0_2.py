"""How data/0.2.0 was made. Run with the Python of a clone at bfa5be3: `python make_data_0_2.py OUT`.

The tests never run this: the point of data/ is that today's code did not write it.
Git ignores *.sqlite3*, so those files are stored as *.db*.
"""

import ast
import asyncio
import inspect
import itertools
import json
import os
import pkgutil
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import nbformat

import shelf.workbook.lab
from shelf import Host
from shelf.agent.approvals import Gate
from shelf.agent.conversation import Conversation
from shelf.agent.models import open_model
from shelf.agent.saved.saver import Saver
from shelf.agent.saved.store import Store
from shelf.cli.main import run_command
from shelf.paths import PACKAGE

CLONE = PACKAGE.parent
FENCED = re.compile(r"(?ms)^```python\n(.*?)^```$")
SCRIPT = Path(__file__).resolve()
DIARY = {"command": sys.executable, "args": [str(SCRIPT.with_name("diary_server.py")), "diary.txt"]}
PORT = 18765  # a sign-in belongs to one exact URL
REQUESTS = {
    "finished": "Call diary__write with text='Größe → 5'",
    "with a secret": "Call diary__write with text='made-up-token'",
    "at an approval": "Call diary__write with text='waiting'",
    "in a call": "Call diary__write with text='never answered'",
}
CASES = """\
version = 1
labels = "model-labelled"

[[case]]
id = "passes"
ask = "Encode 'abc' with the Caesar cipher."
calls = [{ tool = "cookie-jar::secret_code" }]

[[case]]
id = "fails"
ask = "Encode 'abc' with the Caesar cipher."
calls = []
"""


def shelf_output(*words):
    return subprocess.run([sys.executable, "-m", "shelf", *words], stdout=subprocess.PIPE).stdout


def keep(path, folder):
    target = folder / str(path).replace(".sqlite3", ".db")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, target)


async def converse(kind):
    """In a process of its own, which is killed unless the conversation finishes."""

    async def approve(approval):
        if kind in ("with a secret", "at an approval"):
            os.kill(os.getpid(), signal.SIGKILL)
        return "once"

    config = {"mcpServers": {"diary": DIARY | {"env": {"DIARY_TOKEN": "made-up-token"}}}}
    async with Host.from_config(config) as host, open_model("practice") as model:
        with Store() as store, Saver(store, host) as saver:
            conversation = Conversation(host, model, gate=Gate(host, approve), saver=saver)
            asking = asyncio.create_task(conversation.ask(REQUESTS[kind]))
            while not asking.done():
                await asyncio.sleep(0.1)
                if Path("diary.txt").exists() and b"never answered" in Path("diary.txt").read_bytes():
                    os.kill(os.getpid(), signal.SIGKILL)
            await asking
            Path("messages.json").write_text(json.dumps(conversation.messages, indent=1), encoding="utf-8")


def conversations(out):
    for kind in REQUESTS:
        with Store() as store:
            store.conversations()  # closing empties the write-ahead log, so only the last crash leaves one
        status = subprocess.run([sys.executable, SCRIPT, "--converse", kind]).returncode
        assert status == (0 if kind == "finished" else -signal.SIGKILL)
    for name in ("home/conversations.sqlite3", "home/conversations.sqlite3-wal", "messages.json"):
        keep(name, out)


async def sign_ins(out):
    sys.path.append(str(CLONE / "tests"))
    from support import sign_in

    numbers = itertools.count(1)
    sign_in.secrets = SimpleNamespace(token_hex=lambda _: f"made-up-{next(numbers)}")

    async def always(approval):
        return "always"

    for server_id, lifetime in (("lasting", None), ("expired", 3600)):
        with sign_in.GuardedWeb(port=PORT, lifetime=lifetime) as web:
            config = {"mcpServers": {server_id: {"url": f"{web.url}/mcp"}}}
            async with Host.from_config(config, open_url=sign_in.Browser()) as host, open_model() as model:
                await Conversation(host, model, gate=Gate(host, always)).ask(f"Call {server_id}__x")
            assert web.calls == ["x"]
            print(server_id, web.access, web.refresh)
    for path in (*Path("home/sign-ins").glob("*/*"), *Path("home/approvals").iterdir()):
        keep(path, out)


def eval_results(out):
    Path("cases.toml").write_text(CASES, encoding="utf-8")
    Path("results.json").write_bytes(shelf_output("eval", "cases.toml", "--json"))
    for name in ("cases.toml", "results.json"):
        keep(name, out)


def work_in(path, typed=""):
    notebook = nbformat.read(path, as_version=4)
    cell = next(cell for cell in notebook.cells if cell.cell_type == "code")
    cell.update(execution_count=1, source=cell.source + typed)
    nbformat.write(notebook, path)


def workbook(out):
    shelf.workbook.lab.run_lab = lambda *_, **__: None
    run_command(["init", "."])
    work_in("notebooks/02a_collision.ipynb", "\n# Typed into notebooks/")
    run_command(["lab"])
    work_in("mine/notebooks/01c_your_own_server.ipynb")
    work_in("mine/notebooks/00_async.ipynb", "\n# Typed into the copy")
    run_command(["lab"])

    run_command(["check", "join_name", "split_name", "route"])
    for name in ("join_name", "split_name"):
        with open(f"mine/02_many_servers/{name}.py", "ab") as copy:
            copy.write(b"\n\n" + shelf_output("solution", name))
    assert run_command(["check", "join_name", "split_name"]) == run_command(["hint", "route"]) == 0
    Path("mine/host.py").write_bytes(shelf_output("solution", "list"))
    assert run_command(["grade", "--stage=ask", "--stage=list", "--stage=call"]) == 1
    assert run_command(["hint"]) == 0

    copies = ["00_async.ipynb", "01c_your_own_server.ipynb", "02a_collision.ipynb", ".copies.json"]
    names = [".shelf-init.json", "README.md", "projects/07_crowded_shelf/README.md", "mine/.progress.json"]
    for name in [*names, *Path("mine").rglob("*.py"), *(f"mine/notebooks/{name}" for name in copies)]:
        keep(name, out / "workbook")


def programs():
    """All the code that a user may have a copy of."""
    for pattern in ("projects/*/*.py", "projects/*/exercises/*.py", "servers/*.py", "notebooks/conftest.py"):
        yield from (file.read_text("utf-8") for file in CLONE.glob(pattern) if "check_" not in file.name)
    for file in CLONE.glob("notebooks/*.ipynb"):
        cells = json.loads(file.read_bytes())["cells"]
        code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
        yield re.sub(r"(?m)^%.*", "", code)
        yield from FENCED.findall(
            "\n".join("".join(cell["source"]) for cell in cells if "<details>" in str(cell))
        )
    for page in [*CLONE.glob("*.md"), *CLONE.glob("docs/*.md"), *CLONE.glob("projects/*/README.md")]:
        yield "".join(FENCED.findall(page.read_text("utf-8")))
    yield "from shelf.workbook.exercises import check, grade, hint"  # in a block of the docs that is not run


def imported_names(out):
    names = set()
    for program in programs():
        nodes, imported = list(ast.walk(ast.parse(program))), {}
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "shelf":
                imported |= {
                    alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names
                }
        names.update(imported.values())
        for node in nodes:  # such as toys.toy
            owner = isinstance(node, ast.Attribute) and imported.get(getattr(node.value, "id", ""))
            if owner and inspect.ismodule(pkgutil.resolve_name(owner)):
                names.add(f"{owner}.{node.attr}")
    (out / "imports.txt").write_text("\n".join(sorted(names)) + "\n", encoding="utf-8")


if sys.argv[1] == "--converse":
    asyncio.run(converse(sys.argv[2]))
else:
    out = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["SHELF_HOME"] = str(Path(scratch, "home"))
        conversations(out)
        asyncio.run(sign_ins(out))
        eval_results(out)
        workbook(out)
        imported_names(out)
