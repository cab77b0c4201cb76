"""Check that the lessons can fail: python scripts/break_the_host.py [WORDS ...]

Each mistake that the course teaches against is made in a copy of the project, and the notebook that
teaches it must notice. With WORDS, only the mistakes whose descriptions hold them are tried.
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


class Mistake(NamedTuple):
    what: str
    notebook: str
    file: str
    right: str
    wrong: str


# fmt: off
MISTAKES = [
    Mistake("answer only the first call", "01", "agent/loop.py", '== "tool_use"]', '== "tool_use"][:1]'),
    Mistake("ignore the cap on turns", "01", "agent/loop.py", "range(max_turns)", "range(99)"),
    Mistake("drop the prefix", "02a", "host/names.py", 'f"{server}{SEPARATOR}{tool}"', "tool"),
    Mistake("split at the last __", "02b", "host/names.py", "name.partition(", "name.rpartition("),
    Mistake("clean names with no digest", "02b", "host/names.py", '"-" + digest(text)', '""'),
    Mistake("let a server id end in _", "02b", "host/names.py", ' or server_id.endswith("_")', ""),
    Mistake("let one failure end the connecting", "02c", "host/settle.py", "return error", "raise error"),
    Mistake("connect with no deadline", "02c", "host/settle.py", "(attempt, timeout)", "(attempt, None)"),
    Mistake("connect one at a time", "02c", "host/settle.py",
            "await asyncio.gather(*(settle(attempt) for attempt in attempts.values()))",
            "[await settle(attempt) for attempt in attempts.values()]"),
    Mistake("hide nothing", "03a", "host/curation.py", "if matches(name, exclude):", "if False:"),
    Mistake("call a hidden tool", "03a", "host/routing.py", "if tool.key in hidden:", "if False:"),
    Mistake("ignore a typo", "03a", "host/curation.py", "in globs if not any(", "in [] if not any("),
    Mistake("list a hidden tool", "04", "host/registry.py", "if tool.name not in visible:", "if False:"),
    Mistake("guess at a shared name", "04", "host/routing.py", "if len(offers) > 1:", "if False:"),
    Mistake("merge only the first tool's parameters", "04", "host/merged.py",
            "merge_parameters(twins)", "merge_parameters(twins[:1])"),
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
        broken = copy / "shelf" / mistake.file
        broken.write_text(broken.read_text("utf-8").replace(mistake.right, mistake.wrong), "utf-8")
        [notebook] = copy.glob(f"notebooks/{mistake.notebook}_*.ipynb")
        command = [sys.executable, "-m", "pytest", "-n0", "-x", str(notebook)]
        done = subprocess.run(command, cwd=copy, env=os.environ | {"PYTHONPATH": name}, capture_output=True)
    return done.returncode


def is_caught(mistake: Mistake) -> bool:
    caught = pytest_status(mistake) == 1  # any other status means that the notebook did not run
    print(f"{'caught' if caught else 'MISSED'} by {mistake.notebook}: {mistake.what}", flush=True)
    return caught


if __name__ == "__main__":
    chosen = [mistake for mistake in MISTAKES if " ".join(sys.argv[1:]) in mistake.what]
    if not chosen:
        sys.exit("No mistake has those words in its description.")
    unbroken = {mistake.notebook: mistake._replace(wrong=mistake.right) for mistake in chosen}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if any(pool.map(pytest_status, unbroken.values())):
            sys.exit("A notebook fails with no mistake made, so its failing would prove nothing.")
        sys.exit(0 if all(list(pool.map(is_caught, chosen))) else 1)
