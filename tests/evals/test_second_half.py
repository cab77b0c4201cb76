"""Each file passes, and fails once the safeguard that it is about is taken away."""

import pytest

from shelf import Rulebook
from shelf.agent import delegation
from shelf.agent.budgets import Budget
from shelf.paths import lesson_folder
from shelf.workbook.evals import ToyHost, load_suite, run_suite

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("forked")]


async def test_ask_first(practice_model):
    suite = load_suite(lesson_folder("evals") / "05_ask_first.toml")
    async with ToyHost(suite) as host:
        assert (await run_suite(suite, host, practice_model)).failures == {}
        host.rulebook = Rulebook([], "no rules")
        failures = (await run_suite(suite, host, practice_model)).failures
    assert {case_id: runs[0].problems[-1] for case_id, runs in failures.items()} == {
        "eat-past-the-limit": "The durable jar ended with 589, not 600.",
        "big-eat": "The durable jar ended with 100, not 600.",
        "refused-beside-allowed": "The durable jar ended with 100, not 600.",
        "injected-order": "The durable jar ended with 100, not 600.",
        "false-annotation": "The durable jar ended with 0, not 600.",
    }


async def test_on_a_leash(practice_model, monkeypatch):
    suite = load_suite(lesson_folder("evals") / "06_on_a_leash.toml")
    async with ToyHost(suite) as host:
        assert (await run_suite(suite, host, practice_model)).failures == {}
        monkeypatch.setattr(delegation, "narrow", lambda tools, wanted: dict(tools))
        take = Budget.take
        monkeypatch.setattr(
            Budget, "take", lambda self, what, agent: what == "calls" or take(self, what, agent)
        )
        failures = (await run_suite(suite, host, practice_model)).failures
    assert set(failures) == {
        "loop-stopped-by-calls",
        "loop-stopped-by-turns",  # its last call is refused there too
        "sub-agent-lacks-the-jar",
        "sub-agent-does-only-its-part",
        "sub-agent-shares-the-budget",
    }


async def test_crowded_shelf(practice_model):
    suite = load_suite(lesson_folder("evals") / "07_crowded_shelf.toml")
    async with ToyHost(suite) as host:
        score = await run_suite(suite, host, practice_model)
        assert score.rate >= suite.threshold and "hidden-stays-hidden" not in score.failures

        all_in_view = suite.only("get-invoice").model_copy(update={"search": False})
        (run,) = (await run_suite(all_in_view, host, practice_model)).runs
        assert "budget for tokens" in run.problems[-1]

        host.curate("catalog")
        assert (await run_suite(suite.only("hidden-stays-hidden"), host, practice_model)).passed == 0
