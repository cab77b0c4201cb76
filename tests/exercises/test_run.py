"""`shelf run`, and the proof that --mine runs the learner's code."""

import os
import subprocess
import sys

import pytest

from shelf import toys
from shelf.workbook.course import BY_ID, EXERCISES, PROJECTS
from shelf.workbook.exercises.swap import SwapReport, swapped

pytestmark = pytest.mark.usefixtures("forked")

# Each of these passes its checks, and gives itself away on an input that no check uses.
SIGNED_CAESAR = "if message == 'sign':\n    print('stray')\n    return 'my caesar'\n"
SIGNED_SPLIT = "if name == 'sign':\n    return 'my', 'split'\n"
FAULTY_SPLIT = "if name == 'sign':\n    return 1 / 0\n"
MAIN = """
from shelf.host.names import split_name

async def main(model):
    print(model.id, split_name("a__b"), split_name("sign"))
"""


def run(*words):
    """In a process of its own, since a swap changes the modules that it finds."""
    command = [sys.executable, "-m", "shelf", "run", *words]
    env = os.environ | {"PYTHONIOENCODING": "utf-8"}
    return subprocess.run(
        command, env=env, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, timeout=240
    )


@pytest.fixture
def own_main(workbook):
    (workbook / "projects/02_many_servers/main.py").write_text(MAIN, encoding="utf-8")


def test_mine_uses_what_passes_and_says_which_is_which(own_main, write, answers):
    write("split_name", SIGNED_SPLIT + answers("split_name")["RIGHT_ANSWER"])
    write("cleaned")
    write("join_name", "return tool")
    ran = run("02", "--mine")
    assert (ran.returncode, ran.stdout) == (0, "practice ('a', 'b') ('my', 'split')\n")
    warning, yours, idle, finished = " ".join(ran.stderr.split()).split(": ")[1:]
    assert "settle_all" in warning
    assert "split_name" in yours and "cleaned" in idle and "join_name" in finished


def test_without_mine_the_finished_code_runs(own_main, write, answers, shelf):
    write("split_name", SIGNED_SPLIT + answers("split_name")["RIGHT_ANSWER"])
    status, _, err = shelf("run", "02_many_servers")
    assert status == 1 and "main.py, line 5" in err and "names no server" in err


def test_a_fault_points_to_the_learners_line(own_main, write, answers):
    path = write("split_name", FAULTY_SPLIT + answers("split_name")["RIGHT_ANSWER"])
    ran = run("2", "--mine")
    assert ran.returncode == 1
    assert f"{path.name}, line 17: ZeroDivisionError" in ran.stderr and "Traceback" not in ran.stderr


def test_the_swap_reaches_names_that_were_imported_and_is_undone(write, answers):
    from shelf.host import routing

    finished = routing.split_name
    folder = write("split_name", SIGNED_SPLIT + answers("split_name")["RIGHT_ANSWER"]).parents[1]
    with swapped([BY_ID["split_name"]], folder, report := SwapReport()):
        assert routing.split_name("sign") == ("my", "split")
    assert routing.split_name is finished and report.ran == {"split_name"}


@pytest.mark.anyio
async def test_the_swap_reaches_toy_servers_and_no_others(write, answers):
    from shelf import Host

    write("secret_code")
    faulty = "if message == 'fault':\n    return 1 / 0\n"
    path = write("caesar", SIGNED_CAESAR + faulty + answers("caesar")["RIGHT_ANSWER"])
    configured = {
        "command": sys.executable,
        "args": [str(toys.script("cookie-jar"))],
        "env": toys.ENVIRONMENT,
    }
    with swapped([BY_ID["caesar"], BY_ID["secret_code"]], path.parents[1], report := SwapReport()):
        async with toys.over_http("cookie-jar") as url:
            servers = {"stdio": toys.toy("cookie-jar"), "http": {"url": url}, "configured": configured}
            async with Host.from_config({"mcpServers": servers}) as host:
                said = [
                    (await host.dispatch(f"{id}__secret_code", {"message": "sign"})).text for id in servers
                ]
                described = [tool["name"] for tool in host.tools() if "my own" in tool["description"]]
                fault = await host.dispatch("stdio__secret_code", {"message": "fault"})
    assert said == ["my caesar", "my caesar", "vljq"]
    assert sorted(described) == ["http__secret_code", "stdio__secret_code"]
    assert fault.is_error and report.faults[0].startswith(f"{path}, line 21: ZeroDivisionError")
    assert report.ran == {"caesar", "secret_code"}
    assert "shelf.launch" in toys.toy("cookie-jar")["args"]


@pytest.mark.parametrize("project", PROJECTS)
def test_each_project_calls_the_learners_answers(project, workbook, write):
    for exercise in EXERCISES:
        if exercise.project <= project:
            write(exercise.id)
    ran = run(project, "--mine")
    assert ran.returncode == 0, ran.stderr
    called = ran.stderr.partition("Your code ran:")[2].partition("Yours, but")[0].replace(",", " ").split()
    assert [e.id for e in EXERCISES if e.project == project and e.id not in called] == []


def test_a_chat_runs_on_the_learners_code_and_only_on_the_toys(workbook, write, answers, shelf):
    write("caesar", SIGNED_CAESAR + answers("caesar")["RIGHT_ANSWER"])
    write("split_name", answers("split_name")["RIGHT_ANSWER"])
    typed = "Encode 'sign' with the Caesar cipher.\n"
    command = [sys.executable, "-m", "shelf", "chat", "--mine"]
    done = subprocess.run(command, input=typed, capture_output=True, encoding="utf-8", check=True)
    assert "my caesar" in done.stdout
    assert "Your code ran: caesar, split_name" in done.stderr
    for command in ("chat", "app"):
        status, _, err = shelf(command, "--mine", "--server", "python x.py")
        assert status == 2 and "toy servers" in err
