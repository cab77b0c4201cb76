"""Running the cases: several at once, each in a conversation of its own."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from shelf.agent.approvals import Gate
from shelf.agent.conversation import Conversation
from shelf.agent.delegation import DELEGATE
from shelf.agent.finding import SEARCH
from shelf.agent.models import Model
from shelf.errors import UsageError, root_cause
from shelf.host.host import Host
from shelf.workbook.evals.cases import Case, Suite
from shelf.workbook.evals.checking import check_settings, check_tools
from shelf.workbook.evals.judging import judge
from shelf.workbook.evals.scores import Run, Score
from shelf.workbook.evals.shelves import CURATED, arranged
from shelf.workbook.evals.toy_host import DURABLE, ToyHost, own_jars

TOYS_AT_ONCE = 8


async def run_suite(
    suite: Suite,
    host: Host,
    model: Model,
    *,
    shelf: str = CURATED,
    descriptions: Mapping[str, str] | None = None,
    repeats: int = 1,
    concurrency: int | None = None,
    allow: Sequence[str] = (),
    on_run: Callable[[Run], None] = lambda run: None,
) -> Score:
    """Score one shelf. A request that the model's endpoint fails is no verdict on a case, so it raises."""
    if concurrency is None:  # on real servers, one case can change what another sees
        concurrency = TOYS_AT_ONCE if isinstance(host, ToyHost) else 1
    if min(repeats, concurrency) < 1:
        raise UsageError("Repeats and concurrency must each be 1 or more.")
    check_settings(suite, host, shelf)
    await host.settled()
    check_tools(suite, host)

    gate = Gate(host, allow=allow)  # with nobody to ask, so that a score never depends on a person
    waiting = enumerate(product(suite.cases, range(1, repeats + 1)))
    runs: dict[int, Run] = {}

    async def run_case(case: Case, repeat: int) -> Run:
        conversation = Conversation(
            host,
            model,
            tools=tools,
            gate=gate,
            limits=suite.limits_of(case),
            search=suite.search,
            delegate=suite.delegate,
        )
        with own_jars(case.jar or 0) as jars:
            answer = await conversation.ask(case.ask)
        problems = judge(case, answer, jars[DURABLE], on_shelf, host.secrets)
        return Run(case, repeat, problems, answer, conversation.messages)

    async def work() -> None:
        for position, (case, repeat) in waiting:
            runs[position] = await run_case(case, repeat)
            on_run(runs[position])

    with arranged(host, shelf, descriptions or {}) as tools:
        on_shelf = {SEARCH["name"], DELEGATE["name"], *(tool.key for tool in tools.values())}
        try:
            async with asyncio.TaskGroup() as workers:  # the first error cancels the rest
                for _ in range(min(concurrency, len(suite.cases) * repeats)):
                    workers.create_task(work())
        except ExceptionGroup as errors:
            raise root_cause(errors) from None
    return Score(shelf, [runs[position] for position in sorted(runs)])


def forecast(suite: Suite) -> tuple[int, int]:
    """The requests that one pass over the cases is likely to take, and the most that its budgets allow."""
    likely = most = 0
    for case in suite.cases:
        turns = suite.limits_of(case).turns
        reports = sum(call.tool == DELEGATE["name"] for call in case.expected)
        likely += min(turns, suite.search + len(case.expected) + reports + 1)  # the last is the answer
        most += turns
    return likely, most
