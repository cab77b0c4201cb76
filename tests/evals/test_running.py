import asyncio

import pytest
from support.endpoint import Endpoint, failure, reply, say, use
from support.waiting import take, until

from shelf import ModelError
from shelf.agent import replies
from shelf.errors import UsageError
from shelf.paths import data_home
from shelf.workbook.evals import SHELVES, load_suite, run_suite
from shelf.workbook.evals.judging import wilson
from shelf.workbook.evals.running import forecast
from shelf.workbook.evals.toy_host import own_jars

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("forked")]

SUITE = load_suite()


async def test_each_shelf_fails_for_the_reason_that_the_lesson_gives(toy_host, practice_model):
    scores = {shelf: await run_suite(SUITE, toy_host, practice_model, shelf=shelf) for shelf in SHELVES}

    def why(shelf, case_id):
        return scores[shelf].failures[case_id][0].problems[0]

    assert scores["curated"].rate >= SUITE.threshold > scores["namespaced"].rate
    assert scores["curated"].rate > max(scores["flat"].rate, scores["useless"].rate) + 0.2
    assert scores["namespaced"].rate > scores["useless"].rate + 0.2
    assert why("flat", "caesar-plain").endswith("This shelf lacks cookie-jar::secret_code.")
    assert why("namespaced", "jar-add") == "It called cookie-jar::cookie_jar, not durable-jar::cookie_jar."
    assert why("useless", "atbash-plain").startswith("It never called toolbox::secret_code")
    assert list(toy_host.registry.hidden) == ["cookie-jar::cookie_jar"]
    assert not list(data_home().iterdir())


async def test_a_model_that_makes_the_expected_calls_passes_every_case(toy_host):
    """So the cases that the practice model fails are hard, and not wrong."""
    replies = []
    for case in SUITE.cases:
        replies += [reply(use(call.tool.replace("::", "__"), **call.arguments)) for call in case.calls]
        replies.append(reply(say("Prose counts for nothing.")))
    score = await run_suite(SUITE, toy_host, Endpoint(*replies).model(), concurrency=1)
    assert score.failures == {}
    assert (score.requests, score.tokens) == (len(replies), 10 * len(replies))
    assert forecast(SUITE) == (len(replies), 8 * len(SUITE.cases))


async def test_the_right_words_with_no_call_fail(toy_host):
    model = Endpoint(reply(say("The jar holds 3 cookies."))).model()
    (run,) = (await run_suite(SUITE.only("jar-add"), toy_host, model)).runs
    assert run.problems[1] == "The durable jar ended with 0, not 3."


async def test_an_unfinished_answer_fails(toy_host):
    model = Endpoint(reply(say("Canb"), stop="max_tokens")).model()
    (run,) = (await run_suite(SUITE.only("none-capital"), toy_host, model)).runs
    assert run.problems[0].startswith("It did not finish.")


@pytest.mark.parametrize(("shelf", "server"), [("curated", "durable-jar"), ("namespaced", "cookie-jar")])
async def test_cases_that_were_not_meant_to_touch_a_jar_still_share_none(
    toy_host, practice_model, case_file, shelf, server
):
    cases = [
        f'[[case]]\nid = "{n}"\nask = "Add {n} cookies, then add 10 cookies."\ncalls = []'
        for n in range(2, 8)
    ]
    suite = load_suite(case_file("\n".join(cases)))
    score = await run_suite(suite, toy_host, practice_model, shelf=shelf, repeats=2)
    assert score.total == 12
    for run in score.runs:
        first = int(run.case.id)
        assert [(call.tool, call.result) for call in run.calls] == [
            (f"{server}::cookie_jar", f"The jar holds {held} cookies.") for held in (first, first + 10)
        ]


async def test_an_interrupted_call_stays_out_of_the_next_jar(toy_host):
    async def use_jar(saved, action, count=1):
        with own_jars(saved):
            return await toy_host.dispatch("durable-jar__cookie_jar", {"action": action, "count": count})

    for pause in (0, 0.002, 0.01, 0.03):
        adding = asyncio.create_task(use_jar(2_500_000, "add", 500))
        await asyncio.sleep(pause)
        adding.cancel()
        assert (await use_jar(7, "count")).text == "The jar holds 7 cookies."


async def test_repeats_do_not_narrow_the_interval(toy_host, practice_model):
    score = await run_suite(SUITE.only("atbash-plain", "none-thanks"), toy_host, practice_model, repeats=3)
    assert [run.repeat for run in score.runs] == [1, 2, 3, 1, 2, 3]
    assert (score.passed, score.total, score.interval) == (6, 6, wilson(1, 2))


async def test_no_more_cases_run_at_once_than_the_bound(toy_host, practice_model, monkeypatch):
    under_way, peak, dispatch = set(), [], toy_host.run

    async def counting(*call, **options):
        under_way.add(asyncio.current_task())
        peak.append(len(under_way))
        await until(lambda: max(peak) >= 3)
        result = await dispatch(*call, **options)
        under_way.remove(asyncio.current_task())
        return result

    monkeypatch.setattr(toy_host, "run", counting)
    await run_suite(SUITE.only("atbash-plain"), toy_host, practice_model, repeats=9, concurrency=3)
    assert max(peak) == 3


async def test_a_refused_key_stops_the_run_and_the_host_is_put_back(toy_host):
    endpoint = Endpoint(failure(401, "no"))
    with pytest.raises(ModelError, match="401"):
        await run_suite(SUITE, toy_host, endpoint.model(), shelf="flat", concurrency=1)
    assert len(endpoint.requests) == 1
    assert "cookie-jar__cookie_jar" not in toy_host.offered


async def test_a_failed_request_costs_only_its_case(toy_host):
    endpoint = Endpoint(reply(use("toolbox__do__thing")), failure(500, "it fell over"))
    score = await run_suite(SUITE.only("none-*"), toy_host, endpoint.model(), concurrency=1)
    [[failed]] = score.failures.values()
    assert (score.passed, score.total) == (6, 7) and "it fell over" in failed.problems[0]
    assert [call.tool for call in failed.calls] == ["toolbox::do__thing"]


async def test_an_endpoint_that_fails_every_request_gets_no_score(toy_host):
    endpoint = Endpoint(*[failure(400, "no credit")] * 40)
    with pytest.raises(ModelError, match="no credit"):
        await run_suite(SUITE, toy_host, endpoint.model(), concurrency=1)
    assert len(endpoint.requests) == 3


async def test_a_case_that_never_ends_says_so_and_is_stopped(toy_host, case_file, monkeypatch):
    async def ramble(model, request, on_text, on_notice):
        while True:
            on_text("Well, ")
            await take(100)

    monkeypatch.setattr(replies, "stream", ramble)
    # Running out of time must not pass for the budget that this case expects.
    suite = load_suite(case_file('[[case]]\nid = "long"\nask = "Hi"\ncalls = []\nends = "budget"'))
    lines = []
    score = await run_suite(suite, toy_host, Endpoint().model(), seconds=1000, on_wait=lines.append)
    assert score.runs[0].problems == ["It was stopped after 1000 s: the model is still writing."]
    assert lines[-1].startswith("long, after ") and lines[-1].endswith("the model is still writing.")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (
            'tool = "toolbox::secret_cod"',
            "no server offers 'toolbox::secret_cod'. Did you mean 'toolbox::secret_code'",
        ),
        ('tool = "secret_code"', "Write 'cookie-jar::secret_code' or 'toolbox::secret_code'."),
        ('tool = "toolbox__do__thing"', "Write 'toolbox::do__thing'."),
        ('tool = "delegate"', "delegate = true"),
        ('tool = "toolbox::word_count", arguments = { txt = "" }', "takes no 'txt'. Did you mean 'text'?"),
    ],
)
async def test_a_name_that_no_server_knows_is_reported_before_any_request(toy_host, case_file, call, said):
    suite = load_suite(case_file(f'[[case]]\nid = "one"\nask = "Hi"\ncalls = [{{ {call} }}]'))
    endpoint = Endpoint()
    with pytest.raises(UsageError) as raised:
        await run_suite(suite, toy_host, endpoint.model())
    assert "cases.toml, case 'one', key 'calls[1]." in str(raised.value) and said in str(raised.value)
    assert not endpoint.requests


async def test_a_description_for_no_tool_is_an_error(toy_host, practice_model):
    with pytest.raises(UsageError, match="Did you mean 'toolbox::secret_code'"):
        await run_suite(SUITE, toy_host, practice_model, descriptions={"toolbox__secret_code": "Atbash."})
