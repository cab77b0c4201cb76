"""Right hosts pass, whatever their design. A run on the SDKs takes seconds, so most are for CI=1."""

import os
import re
import sys

import pytest
from shelf.workbook.stages.solutions import solution_lines

from shelf.workbook.course import PROJECTS
from shelf.workbook.stages import STAGES, TRACK
from shelf.workbook.stages.grading import SCRIPTS

pytestmark = pytest.mark.usefixtures("forked")

in_ci = pytest.mark.skipif(not os.environ.get("CI"), reason="slow; set CI=1 to run it")
PYTHON = sys.executable  # before `forked` replaces it
GLUE = """
import os, sys
from shelf.cli.main import main

config, question, url = *sys.argv[1:], os.environ["ANTHROPIC_BASE_URL"]
sys.argv[1:] = ["ask", question, "--config", config, "--allow", "*", "--base-url", url]
main()
"""
CREATE = "reply = await model.messages.create(model=MODEL, max_tokens=4096, tools=tools, messages=messages)"
DESIGNS = {
    "streaming, one call at a time, on the older protocol": {
        CREATE: "stream = model.messages.stream(model='x', max_tokens=99, tools=tools, messages=messages)\n"
        "            async with stream as s:\n"
        "                reply = await s.get_final_message()",
        "await asyncio.gather(*(answer_call(call, routes) for call in calls))": (
            "[await answer_call(call, routes) for call in calls]"
        ),
        "env=env))": "env=env), mode='legacy')",
        "keep_open_on_network_error=True": "mode='legacy'",
    },
    "a split in place of the table": {
        "from fnmatch": "from shelf.host import names\nCLIENTS = {}\nfrom fnmatch",
        "{offered_name(": "{names.offered_name(",
        "hidden = entry": "CLIENTS[names.server_half(server_id)] = client; hidden = entry",
        "client, tool = routes[call.name]": (
            "client, tool = CLIENTS[names.split_name(call.name)[0]], routes[call.name][1]"
        ),
    },
}


def solution(stage):
    return "".join(line + "\n" for line, _ in solution_lines(STAGES[stage]))


def test_the_plain_host_passes(host, failures):
    assert failures(host("plain")) == {}


def test_the_plain_host_passes_on_a_new_interpreter(host, failures):
    assert failures([PYTHON, host("plain")[1]], "clean-exit") == {}


def test_a_host_with_no_sdk_and_numbered_tools_passes(host, failures):
    assert failures(host("bare")) == {}


@pytest.mark.parametrize("stages", [["hidden-called"], pytest.param([], marks=in_ci)])
def test_shelf_ask_passes(host, failures, stages):
    assert failures(host(GLUE), *stages) == {}


@pytest.mark.parametrize("stages", [["parallel"], pytest.param([], marks=in_ci)])
@pytest.mark.parametrize("design", DESIGNS)
def test_other_designs_pass(host, failures, design, stages):
    assert failures(host("plain", DESIGNS[design]), *stages) == {}


@pytest.mark.parametrize(
    "stage", [s if s == "list" else pytest.param(s, marks=in_ci) for s in list(STAGES)[:-1]]
)
def test_a_solution_passes_its_stages_and_no_more(host, failures, stage):
    order = list(STAGES)
    so_far, following = order[: order.index(stage) + 1], order[order.index(stage) + 1]
    failed = failures(host(solution(stage)), *so_far, following)
    # A few stages catch mistakes that this design can't make.
    assert list(failed) == [following] * (solution(following) != solution(stage)), failed


def test_the_last_solution_is_the_plain_host():
    plain = (TRACK / "plain_host.py").read_text(encoding="utf-8")
    assert solution(list(STAGES)[-1]) == plain, "Make the same edit in shelf/workbook/stages/solutions.txt."
    packages = set(re.findall(r"^(?:from|import) (\w+)", plain, re.MULTILINE))
    assert packages - sys.stdlib_module_names == {"anthropic", "mcp"}


def test_the_stages_are_listed_alike_everywhere():
    guide = (TRACK / "README.md").read_text(encoding="utf-8")
    assert list(STAGES) == list(SCRIPTS) == re.findall(r"^\| `([\w-]+)` \|", guide, re.MULTILINE)
    assert len(STAGES) == 20
    assert all(stage.project in PROJECTS and len(stage.hints) >= 2 for stage in STAGES.values())
