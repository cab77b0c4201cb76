"""Right hosts pass, whatever their design. A run on the SDKs takes seconds, so most are for CI=1."""

import os
import re
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from shelf.workbook.course import NOTEBOOKS, PROJECTS
from shelf.workbook.stages import CORE, STAGES, STARTER, TRACK, select_stages, stages_up_to
from shelf.workbook.stages.grading import SCRIPTS

pytestmark = pytest.mark.usefixtures("forked")

in_ci = pytest.mark.skipif(not os.environ.get("CI"), reason="slow; set CI=1 to run it")
PYTHON = sys.executable  # before `forked` replaces it
PLAIN = [stage.id for stage in CORE] + ["env", "pages", "http"]  # what plain_host.py passes
BEYOND = [id for id in STAGES if id not in PLAIN]
WHOLE = (TRACK / "whole_host.py").read_text(encoding="utf-8")
# For each later project, words that only its lines have.
SIGNS = {
    "05": ["is_allowed", "rules", "always"],
    "06": ["max_calls", "elicitation"],
    "07": ["search"],
    "08": ['"env"', "next_cursor", "KNOWN_KEYS"],
    "09": ["read_resource", "prompt"],
    "10": ["OAuth", "BrowserAuth"],
    "11": ["make_room", "history_file"],
}
FINISHED = Path(__file__).with_name("finished_host.py").read_text(encoding="utf-8")
SHELF_CHAT = """
import os, sys
from shelf.cli.main import main

options = ["--config", sys.argv[1], "--allow", "*", "--base-url", os.environ["ANTHROPIC_BASE_URL"]]
sys.argv[1:] = ["ask", sys.argv[2], *options] if sys.argv[2:] else ["chat", *options]
main()
"""
CREATE = "reply = await model.messages.create(model=MODEL, max_tokens=8192, tools=tools, messages=messages)"
ROW = "print(name, sorted(route.server_id for route in routes.values() if route.tool.name == name))"
SERVERS = "sorted(route.server_id for route in routes.values() if route.tool.name == name)"
# Patches to the plain host, and the stages that they bear on.
DESIGNS = {
    "streaming, on the older protocol": (
        ["thinking", "follow-up", "dies-in-call", "http"],
        {
            CREATE: "it = model.messages.stream(model='x', max_tokens=9, tools=tools, messages=messages)\n"
            "        async with it as s:\n"
            "            reply = await s.get_final_message()",
            "env=env))": "env=env), mode='legacy')",
            "keep_open_on_network_error=True": "mode='legacy'",
        },
    ),
    "calls together, with a lock for each server": (
        ["in-order", "parallel", "collision"],
        {
            "[await answer_call(call, routes) for call in calls]": (
                "await asyncio.gather(*(in_turn(call, routes) for call in calls))"
            ),
            "async def converse": "LOCKS = {}\nasync def in_turn(call, routes):\n"
            "    async with LOCKS.setdefault(routes[call.name].server_id, asyncio.Lock()):\n"
            "        return await answer_call(call, routes)\nasync def converse",
        },
    ),
    "dumped blocks, a system prompt, a cache mark that moves, and a debugging print": (
        ["thinking", "follow-up"],
        {
            CREATE: "last = messages[-1]['content']\n"
            "        last = [{'type': 'text', 'text': last}] if isinstance(last, str) else last\n"
            "        marked = [*last[:-1], last[-1] | {'cache_control': {'type': 'ephemeral'}}]\n"
            "        sent = [*messages[:-1], {'role': 'user', 'content': marked}]\n"
            f"        {CREATE.replace('messages=messages', 'messages=sent, system=MODEL')}; print(reply)",
            '"content": reply.content}': '"content": [block.model_dump() for block in reply.content]}',
        },
    ),
    "the servers before the name": (["merged"], {ROW: f"print(*{SERVERS}, '|', name)"}),
    "the rows as one line of JSON": (["merged"], {ROW: f"print(json.dumps({{name: {SERVERS}}}), end='')"}),
    "one line on all the servers": (
        ["dead"],
        {
            'print(f"{server_id} is unavailable: {explain(error)}", file=sys.stderr)': "pass",
            "        if question:": "        up = [id for id in servers if id not in unavailable]\n"
            "        print('up:', up, 'failed:', unavailable, file=sys.stderr)\n        if question:",
        },
    ),
}


def test_the_plain_host_passes(host, failures):
    assert failures(host("plain"), *PLAIN) == {}


@pytest.mark.parametrize("stages", [BEYOND, pytest.param(PLAIN, marks=in_ci)], ids=["beyond", "plain"])
def test_the_whole_host_passes(host, failures, stages):
    assert failures(host(WHOLE), *stages) == {}


def test_the_plain_host_passes_on_a_new_interpreter(host, failures):
    assert failures([PYTHON, host("plain")[1]], "clean-exit") == {}


@pytest.mark.parametrize(
    "stages", [["1", "dead", "3", "4", "env", "pages", "http"], pytest.param(["2"], marks=in_ci)]
)
def test_a_host_with_no_sdk_and_numbered_tools_passes(host, failures, stages):
    assert failures([PYTHON, host("bare")[1]], *stages) == {}


def test_25_turns_are_not_too_many(host, failures):
    assert failures(host("bare", {"range(10)": "range(25)"}), "turn-limit") == {}


@pytest.mark.parametrize(
    "stages",
    ["in-order which-server approval", *(pytest.param(project, marks=in_ci) for project in PROJECTS)],
)
def test_the_finished_host_passes(host, failures, stages):
    assert failures(host(FINISHED), *stages.split()) == {}


@in_ci
def test_shelf_ask_and_shelf_chat_pass(host, failures):
    assert failures(host(SHELF_CHAT), "thinking", "follow-up", "dead") == {}


@in_ci
@pytest.mark.parametrize("design", DESIGNS)
def test_other_designs_pass(host, failures, design):
    stages, patches = DESIGNS[design]
    assert failures(host("plain", patches), *stages) == {}


@pytest.mark.parametrize("stage", [s if s == "list" else pytest.param(s, marks=in_ci) for s in PLAIN[:-1]])
def test_a_solution_passes_its_stage_and_not_the_next(host, failures, solution, stage):
    """Each later edit is to a line that these four run, so they show whether it broke an earlier stage."""
    so_far, following = PLAIN[: PLAIN.index(stage) + 1], PLAIN[PLAIN.index(stage) + 1]
    earlier = [id for id in ("tool-error", "content", "follow-up", "dead") if id in so_far]
    failed = failures(host(stage), *earlier, stage, following)
    # Some stages catch mistakes that this design never makes.
    needs_nothing = following in ("chain", "thinking", "in-order", "separator", "clean-exit")
    assert list(failed) == [following] * (not needs_nothing), failed


@in_ci
@pytest.mark.parametrize("stage", BEYOND)
def test_a_later_solution_passes_its_stage_and_not_its_projects_next(host, failures, stage):
    own = [each.id for each in select_stages([STAGES[stage].project])]
    following = own[own.index(stage) + 1 :][:1]
    failed = failures(host(stage), "which-server", stage, *following)
    # The SDK renews a token by itself.
    assert list(failed) == [id for id in following if id != "refresh"], failed


@in_ci
@pytest.mark.parametrize(
    "stages", ["question sign-in", "link sign-in", "link question", "approval twins search", "crash budget"]
)
def test_later_projects_combine(host, failures, solution, stages):
    taught = {each.id for id in stages.split() for each in stages_up_to(STAGES[id])}
    assert failures(host(solution(taught)), *stages.split()) == {}


@in_ci
def test_a_chat_may_go_on_after_its_budget_is_spent(host, failures):
    patches = {'raise RuntimeError(f"the budget': 'messages.pop()\n            return print(f"the budget'}
    assert failures(host("budget", patches), "budget") == {}


@in_ci
def test_a_workshop_can_skip_stages(host, failures, solution):
    taught = [*PLAIN[:7], "collision", "hidden", "hidden-called", "include"]
    assert "TaskGroup" not in solution(taught)
    assert failures(host(solution(taught)), *taught[5:]) == {}


def test_each_step_keeps_nearly_all_that_came_before(solution):
    for before, stage in pairwise(PLAIN):
        kept = {line.strip() for line in solution(stage).splitlines()}
        gone = [line for line in solution(before).splitlines() if line.strip() not in kept]
        assert len(gone) <= (15 if stage == "collision" else 4), (stage, gone)
        compile(solution(stage), stage, "exec")


def test_a_solution_has_no_other_later_project_in_it(solution):
    assert all(sign in WHOLE for signs in SIGNS.values() for sign in signs)
    for stage in STAGES.values():
        code = solution(stage.id).replace("re.search", "")
        compile(code, stage.id, "exec")
        others = [sign for number, signs in SIGNS.items() if number != stage.project[:2] for sign in signs]
        assert [sign for sign in others if sign in code] == [], stage.id
        assert '"url"' not in code or stage.project[:2] == "08" or "http" in stage.needs


def test_the_starter_and_both_hosts_come_from_the_one_source(solution):
    plain = (TRACK / "plain_host.py").read_text(encoding="utf-8")
    assert solution("http") == plain, "Make the same edit in shelf/workbook/stages/solutions.txt."
    assert solution(STAGES) == WHOLE, "Make the same edit in shelf/workbook/stages/solutions.txt."
    assert len(WHOLE.splitlines()) < 500
    assert solution([]) == STARTER.read_text(encoding="utf-8")
    packages = set(re.findall(r"^(?:from|import) (\w+)", plain + WHOLE, re.MULTILINE))
    assert packages - sys.stdlib_module_names == {"anthropic", "mcp"}


def test_the_stages_are_listed_alike_everywhere():
    guide = (TRACK / "README.md").read_text(encoding="utf-8")
    assert list(STAGES) == list(SCRIPTS) == re.findall(r"^\| `([a-z-]+)` \|", guide, re.MULTILINE)
    assert (len(CORE), len(STAGES)) == (24, 40)
    for stage in STAGES.values():
        assert stage.project in PROJECTS and stage.lesson in NOTEBOOKS and len(stage.hints) >= 2
        assert SCRIPTS[stage.id].__doc__
