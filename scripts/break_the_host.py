"""Check that the lessons can fail: python scripts/break_the_host.py [WORDS ...]

Each mistake that the course teaches against is made in a copy of the project, and the notebook that
teaches it must notice. With WORDS, only the mistakes whose notebook or description holds them are tried.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
CELLS = (
    ""  # in place of a file: the core's lessons build on the SDKs, so the mistake is in the notebook itself
)


class Mistake(NamedTuple):
    what: str
    notebook: str
    file: str  # in shelf/
    right: str
    wrong: str

    def notebook_in(self, root: Path) -> Path:
        [notebook] = root.glob(f"notebooks/{self.notebook}_*.ipynb")
        return notebook

    def file_in(self, root: Path) -> Path:
        return self.notebook_in(root) if self.file == CELLS else root / "shelf" / self.file


# fmt: off
MISTAKES = [
    Mistake("send the model no tools", "01", CELLS, "tools=tools, messages=[two", "messages=[two"),
    Mistake("leave the reply out of the history", "01", CELLS,
            '{\\"role\\": \\"assistant\\", \\"content\\": reply.content},  #', "#"),
    Mistake("send MCP's image as it is", "01a", CELLS, '\\"media_type\\": part', '\\"mime_type\\": part'),
    Mistake("drop the prefix", "02a", CELLS, "{id}__{tool.name}", "{tool.name}"),
    Mistake("clean names with no digest", "02b", CELLS, "-{digest('repo', bare)}", ""),
    Mistake("unwrap only one group", "02c", CELLS, "while isinstance(", "if isinstance("),
    Mistake("connect with no deadline", "02c", CELLS, "asyncio.timeout(1)", "asyncio.timeout(None)"),
    Mistake("wait for no owner", "02d", CELLS, "await ready[name].wait()", "pass"),
    Mistake("offer a hidden tool", "03a", CELLS, "if name in offered", "if name"),
    Mistake("hide nothing", "03b", "host/curation.py", "if matches(name, exclude):", "if False:"),
    Mistake("ignore a typo", "03b", "host/curation.py", "in globs if not any(", "in [] if not any("),
    Mistake("guess at a shared name", "04", "host/routing.py", "if len(offers) > 1:", "if False:"),
    Mistake("merge only the first tool's parameters", "04", "host/merged.py",
            "merge_parameters(twins)", "merge_parameters(twins[:1])"),
    Mistake("hide a tool's failure from the model", "04b", "workbook/stages/solutions.txt",
            '(result) or "(no output)", "is_error": result.is_error}', '(result) or "(no output)"}'),
    Mistake("trust readOnlyHint", "05", "agent/approvals.py", "if matches(tool.name, spec.auto_approve):",
            'if matches(tool.name, spec.auto_approve) or "\'readOnlyHint\': True" in str(tool.definition):'),
    Mistake("allow when in doubt", "05", "host/rules.py", 'Decision("deny", f', 'Decision("allow", f'),
    Mistake("pin a tool by its name", "05", "agent/pins.py", "(server, tool.definition)", "(server, {})"),
    Mistake("give a sub-agent every tool", "06", "agent/conversation.py", "tools=tools", "tools=self.tools"),
    Mistake("give a sub-agent its own budget", "06", "agent/conversation.py",
            "Answer(self.answer.budget,", "Answer(Budget(self.limits),"),
    Mistake("defer no tool", "07", "agent/finding.py", '{"defer_loading": True}', "{}"),
    Mistake("leave a parameter renamed", "08", "host/schemas.py", "renamed.get(name, name)", "name"),
    Mistake("guess at a shared URI", "09", "host/uris.py", "if len(servers) > 1:", "if False:"),
    Mistake("hide only one spelling of a URI", "09", "host/uris.py",
            " or matches_uri(uri, exclude)", ""),
    Mistake("cut a history anywhere", "11", "agent/history.py", "<= 0 and is_request(message)", "<= 0"),
    Mistake("run an open call again", "11", "agent/saved/past.py", 'elif call["id"] in sent:', "elif False:"),
]
# fmt: on


def pytest_status(mistake: Mistake) -> int:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        copy = Path(name)
        for folder in ("shelf", "servers", "projects", "notebooks", "evals"):
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        broken = mistake.file_in(copy)
        broken.write_text(broken.read_text("utf-8").replace(mistake.right, mistake.wrong), "utf-8")
        command = [sys.executable, "-m", "pytest", "-n0", "-x", str(mistake.notebook_in(copy))]
        done = subprocess.run(command, cwd=copy, env=os.environ | {"PYTHONPATH": name}, capture_output=True)
    return done.returncode


def is_caught(mistake: Mistake) -> bool:
    caught = pytest_status(mistake) == 1  # any other status means that the notebook did not run
    print(f"{'caught' if caught else 'MISSED'} by {mistake.notebook}: {mistake.what}", flush=True)
    return caught


if __name__ == "__main__":
    chosen = [each for each in MISTAKES if " ".join(sys.argv[1:]) in f"{each.notebook} {each.what}"]
    if not chosen:
        sys.exit("No mistake has those words in its description.")
    unbroken = {mistake.notebook: mistake._replace(wrong=mistake.right) for mistake in chosen}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if any(pool.map(pytest_status, unbroken.values())):
            sys.exit("A notebook fails with no mistake made, so its failing would prove nothing.")
        sys.exit(0 if all(list(pool.map(is_caught, chosen))) else 1)
