"""The package as a stranger gets it. Installing needs a download, so SHELF_OUTSIDE=1 switches these on."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import urllib.request
import zipfile

import psutil
import pytest

from shelf.paths import PACKAGE

pytestmark = pytest.mark.skipif(
    os.environ.get("SHELF_OUTSIDE") != "1", reason="set SHELF_OUTSIDE=1 to download"
)
SCRIPTS = "Scripts" if sys.platform == "win32" else "bin"
SETTINGS = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))
PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
PLATFORMS = [
    f"{processor}-{system}"
    for system in ("apple-darwin", "pc-windows-msvc", "unknown-linux-gnu", "unknown-linux-musl")
    for processor in ("x86_64", "aarch64")
]


def run(*command, folder=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The project as it stands, in a repository of its own, with a learner's private files lying about."""
    copy = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-co", "--exclude-standard", folder=PACKAGE.parent).splitlines():
        if (PACKAGE.parent / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PACKAGE.parent / name, copy / name)
    for private in ("projects/.env", "servers/jar.sqlite3"):
        (copy / private).write_text("private", encoding="utf-8")
    run("git", "init", folder=copy)
    run("git", "add", ".", folder=copy)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "-m",
        "All",
        folder=copy,
    )
    return copy


@pytest.fixture(scope="module")
def wheel(clone):
    run("uv", "build", "--wheel", folder=clone)
    return next(clone.glob("dist/*.whl"))


def test_the_wheel_holds_one_package_with_the_lessons_and_nothing_private(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"shelf"}
    lessons = {name.split("/")[2] for name in names if name.startswith("shelf/lessons/")}
    assert lessons == {"projects", "servers", "notebooks", "evals"}
    assert [name for name in names if name.endswith((".env", ".sqlite3", ".pyc"))] == []


@pytest.mark.parametrize("installer", ["uv", "pip"])
@pytest.mark.parametrize("python", [PYTHONS[0], PYTHONS[-1]])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_nothing_has_to_be_compiled(installer, python, platform, clone, wheel, tmp_path):
    if (platform, python) == ("aarch64-pc-windows-msvc", "3.11"):
        python = "3.12"  # no version of PyYAML, which Jupyter and fastmcp need, has a wheel for that pair
    machine = ["--python-platform", platform, "--python-version", python]
    chosen = tmp_path / "chosen.txt"
    if installer == "uv":
        run("uv", "export", "--no-emit-project", "--no-hashes", "-o", chosen, folder=clone)
    else:  # pip sees only the wheel's own bounds, and takes the newest version even if it must compile it
        (wanted := tmp_path / "wanted.txt").write_text(wheel.as_uri(), encoding="utf-8")
        frozen = ["--exclude-newer", SETTINGS["tool"]["uv"]["exclude-newer"]]
        run("uv", "pip", "compile", *machine, *frozen, wanted, "-o", chosen, folder=tmp_path)
    only_wheels = ["--dry-run", "--no-deps", "--no-build", "--target", tmp_path / "env"]
    run("uv", "pip", "install", *machine, *only_wheels, "-r", chosen, folder=tmp_path)


def test_the_workflow_runs_on_the_oldest_and_the_newest_python():
    workflow = (PACKAGE.parent / ".github" / "workflows" / "lessons.yml").read_text(encoding="utf-8")
    on_each_push = workflow.partition("newest-sdks:")[0]
    assert {PYTHONS[0], PYTHONS[-1]} <= set(re.findall(r'python(?:-version)?: "(.+?)"', on_each_push))
    assert SETTINGS["project"]["requires-python"] == f">={PYTHONS[0]}"


def test_the_first_command_installs_what_the_tests_need_and_no_more(clone, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("SHELF_REQUIRE_BROWSER", raising=False)
    assert "phhw ph dw gdzq" in run("uv", "run", "--python", sys.executable, "shelf", "demo", folder=clone)
    installed = json.loads(run("uv", "pip", "list", "--python", tmp_path, "--format", "json"))
    assert not {package["name"] for package in installed} & {"mypy", "playwright", "rfc3987-syntax", "ruff"}
    run("uv", "run", "--python", sys.executable, "pytest", "--collect-only", folder=clone)
    assert run("git", "status", "--porcelain", folder=clone) == ""


def first_page(shelf, command, folder):
    with psutil.Popen([shelf, command, "--no-browser"], cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            url = process.stdout.readline().decode().strip()
            direct = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor
            )
            with direct.open(url, timeout=120) as page:
                return url, page.read().decode()
        finally:
            for program in [*process.children(recursive=True), process]:
                program.terminate()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_far_from_the_checkout(source, clone, wheel, tmp_path):
    home = tmp_path / "mes leçons d'été"
    run("uv", "venv", "--python", sys.executable, home / "env")
    package = wheel if source == "wheel" else f"git+{clone.as_uri()}"
    run("uv", "pip", "install", "--compile-bytecode", "--python", home / "env", package, folder=clone)
    shelf = home / "env" / SCRIPTS / "shelf"

    assert "phhw ph dw gdzq" in run(shelf, "demo", folder=home)
    run(shelf, "init", "atelier café", folder=home)
    inside = home / "atelier café" / "projects"
    assert all(
        row["passed"]
        for row in json.loads(run(shelf, "check", "--solutions", "--json", folder=inside))["exercises"]
    )
    assert subprocess.run([shelf, "check", "join_name"], cwd=inside, capture_output=True).returncode == 1
    answer = inside.parent / "mine" / "02_many_servers" / "join_name.py"
    answer.write_text('def join_name(server, tool):\n    return server + "__" + tool\n', encoding="utf-8")
    run(shelf, "check", "join_name", folder=inside)
    assert json.loads(run(shelf, "eval", "--json", folder=inside))["total"] >= 30
    assert "One Shelf" in first_page(shelf, "app", inside)[1]
    url, page = first_page(shelf, "lab", inside)
    assert "01_one_client.ipynb" in url
    assert "JupyterLab" in page
