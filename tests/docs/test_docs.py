"""The docs' code and commands are run, and their links are followed. docs/contributing.md has the rules."""

import os
import re
import shlex
import subprocess
import sys
from urllib.parse import unquote

import pytest

from shelf.cli.main import COMMANDS, run_command
from shelf.paths import PACKAGE
from shelf.workbook.course import PROJECTS

pytestmark = pytest.mark.usefixtures("forked")

ROOT = PACKAGE.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("projects/*/README.md"))]
BLOCK = re.compile(r"(?:^<!-- file: (\S+) -->\n+)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# These run until they are stopped, so here their options are only looked up. Each has tests of its own.
ENDLESS = {"lab", "app", "serve", "--watch"}
RUN_WITH_AWAIT = """
import ast, asyncio, sys
code = compile(sys.stdin.read(), "the page", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
if waiting := eval(code, {"__name__": "__main__"}):
    asyncio.run(waiting)
"""
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def python(*arguments, folder, stdin=""):
    env = os.environ | {"UV_RUN_RECURSION_DEPTH": "1", "PYTHONUTF8": "1", "COLUMNS": "120"}
    env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), env["PATH"]])  # as under `uv run`
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder, env=env, input=stdin, capture_output=True, encoding="utf-8", timeout=300
    )


def run_line(line, folder):
    words = shlex.split(line, comments=True)[3:]
    if ENDLESS & set(words):
        usage = python("-m", "shelf", words[0], "--help", folder=folder).stdout
        assert all(word in usage for word in words if word.startswith("--")), line
        return ""
    done = python("-m", "shelf", *words, folder=folder)
    unsolved = words == ["grade"] or (words[:1] == ["check"] and "--solutions" not in words)
    stated = re.search(r"# exits (\d)", line)
    assert done.returncode == (int(stated[1]) if stated else int(unsolved)), (
        f"{line}\n{done.stdout}{done.stderr}"
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


def assert_shown(shown, printed):
    def tidy(text):
        return "\n".join(line.rstrip() for line in text.strip().splitlines())

    pattern = ".*".join(map(re.escape, tidy(shown).split("...")))
    if not re.fullmatch(pattern, tidy(printed), re.DOTALL):
        assert tidy(printed) == tidy(shown)  # which shows the difference


@each_page
def test_the_code_and_commands_run(page, tmp_path):
    assert run_command(["init", str(tmp_path)]) == 0
    program = ""
    for name, language, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(body, encoding="utf-8")
        elif language == "python":
            program += body
        elif language == "bash":
            for line in re.findall(r"^uv run shelf\b.*", body.replace("\\\n", ""), re.MULTILINE):
                run_line(line, tmp_path)
        elif language == "console":
            for session in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
                line, _, shown = session.partition("\n")
                assert_shown(shown, run_line(line, tmp_path))
    if program:
        done = python("-c", RUN_WITH_AWAIT, folder=tmp_path, stdin=program)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page",
    [*PAGES, *ROOT.glob("benchmarks/*.md"), *sorted(ROOT.glob("notebooks/*.ipynb"))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_relative_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        path, _, anchor = unquote(target).partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor and linked.suffix == ".md":
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                target
            )


def test_every_command_and_page_can_be_found():
    reference, contents = (
        (ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("commands.md", "README.md")
    )
    assert [name for group in COMMANDS.values() for name in group if f"`shelf {name}" not in reference] == []
    assert [page.name for page in ROOT.glob("docs/*.md") if f"({page.name})" not in contents] == ["README.md"]


def test_every_project_shows_its_output():
    projects = sorted(ROOT.glob("projects/[0-9]*/README.md"))
    assert len(projects) == len(PROJECTS)
    for page in projects:
        assert f"$ uv run shelf run {int(page.parent.name[:2])}\n" in page.read_text(encoding="utf-8")
