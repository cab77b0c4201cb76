"""Runs the cases on one shelf, several at once. They are checked first, so that a typo costs nothing."""

import asyncio
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, product

from shelf.agent.approvals import Gate
from shelf.agent.conversation import Conversation
from shelf.agent.delegation import DELEGATE
from shelf.agent.events import Event, Notice, TextArrived, TurnStarted
from shelf.agent.models import Model, ModelError
from shelf.agent.replies import STILL_WAITING
from shelf.errors import ShelfError, UsageError, root_cause
from shelf.host.calls import CallStarted
from shelf.host.host import Host
from shelf.host.names import offered_name
from shelf.host.schemas import restore_names
from shelf.host.search import SEARCH
from shelf.host.tool import Tool, registry_key
from shelf.ports import is_loopback
from shelf.text import did_you_mean, shown_name
from shelf.workbook.evals.cases import CASE_SECONDS, CallPattern, Case, Suite
from shelf.workbook.evals.judging import CaseRun, Score, judge
from shelf.workbook.evals.toy_host import DURABLE, ToyHost, own_jars

CURATED = "curated"
SHELVES = ("flat", "namespaced", CURATED, "useless")  # all but the curated one are lesson props
USELESS = "A handy tool."
TOYS_ONLY = "it is for the toy servers. Remove it, or leave out --config and --server."
TOYS_AT_ONCE = 8
MOST_FAILED_IN_A_ROW = 3

REPORT_SECONDS = 20.0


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
    seconds: float = CASE_SECONDS,
    on_run: Callable[[CaseRun], None] = lambda run: None,
    on_wait: Callable[[str], None] = lambda line: None,
) -> Score:
    """Score one shelf. A failed request fails its case, but an endpoint that fails them all raises."""
    if concurrency is None:
        # On real servers, one case can change what another sees. A local model would only queue them.
        is_local = is_loopback(f"//{model.endpoint or ''}")
        concurrency = TOYS_AT_ONCE if isinstance(host, ToyHost) and not is_local else 1
    if min(repeats, concurrency) < 1:
        raise UsageError("Repeats and concurrency must each be 1 or more.")
    check_settings(suite, host, shelf)
    await host.settled()
    check_tools(suite, host)

    gate = Gate(host, allow=allow)  # with nobody to ask, so that a score never depends on a person
    readable = await host.resources.servers()  # or every case would ask every server again
    # The SDK's first requests would all ask this at once. On Windows, Python 3.12 can crash or hang at that.
    platform.platform()
    waiting = enumerate(product(suite.cases, range(1, repeats + 1)))
    runs: dict[int, CaseRun] = {}
    failed_in_a_row, too_many = 0, min(MOST_FAILED_IN_A_ROW, len(suite.cases) * repeats)

    async def run_case(case: Case, repeat: int) -> CaseRun:
        nonlocal failed_in_a_row
        limits, watcher = suite.limits_of(case), Watcher(case.id, on_wait)
        conversation = Conversation(
            host,
            model,
            tools=tools,
            gate=gate,
            limits=limits,
            search=suite.search,
            delegate=suite.delegate,
            on_event=watcher.on_event,
        )
        conversation.readable = readable
        reporting = asyncio.create_task(watcher.report())
        try:
            # Not as a budget, or a case that expects a budget to stop it would pass by being slow.
            async with asyncio.timeout(None if limits.seconds else seconds):
                with own_jars(case.jar or 0) as jars:
                    answer = await conversation.ask(case.ask)
            problems, failed_in_a_row = judge(case, answer, jars[DURABLE], on_shelf, host.secrets), 0
        except TimeoutError:
            problems = [f"It was stopped after {seconds:g} s: {watcher.activity}."]
        except ModelError as error:
            failed_in_a_row += 1
            if error.status == 401 or failed_in_a_row >= too_many:
                raise
            problems = [host.secrets.mask_error(str(error))]
        finally:
            reporting.cancel()
        return CaseRun(case, repeat, problems, conversation.answer, conversation.messages, watcher.notices)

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


@contextmanager
def arranged(host: Host, shelf: str, descriptions: Mapping[str, str]) -> Iterator[dict[str, Tool]]:
    """The tools to offer, by name. `descriptions` gives new ones by key. The host is put back afterwards."""
    uncurated = [] if shelf == CURATED else list(host.specs.values())
    try:
        for spec in uncurated:
            host.curate(spec.id)
        tools = {tool.name: tool for tool in host.offered.values()} if shelf == "flat" else host.offered
        keys = [tool.key for tool in tools.values()]
        for key in descriptions.keys() - keys:
            raise UsageError(f"The {shelf} shelf has no '{key}' to describe.{did_you_mean(key, keys)}")
        wording = (dict.fromkeys(keys, USELESS) if shelf == "useless" else {}) | dict(descriptions)
        yield {
            name: replace(tool, description=wording.get(tool.key, tool.description))
            for name, tool in tools.items()
        }
    finally:
        for spec in uncurated:
            host.curate(spec.id, include=spec.include_tools, exclude=spec.exclude_tools)


def check_settings(suite: Suite, host: Host, shelf: str) -> None:
    """What can be told without starting a server."""
    if shelf not in SHELVES:
        raise UsageError(f"There is no shelf called '{shelf}'. The shelves are: {', '.join(SHELVES)}.")
    on_toys = isinstance(host, ToyHost)
    if shelf != CURATED and not on_toys:
        raise UsageError(
            f"The {shelf} shelf misroutes calls on purpose and shows hidden tools, so it is for the toy"
            " servers only. Leave out --shelf and --compare to score your own shelf as it is."
        )
    if shelf != CURATED and suite.search:
        raise suite.fault(None, "search", "it searches the curated shelf. Leave out --shelf and --compare.")
    # Above all, a rule in a case file must not approve a call on someone's real servers.
    for key in ("toys", "rules"):
        if getattr(suite, key) and not on_toys:
            raise suite.fault(None, key, TOYS_ONLY)
    for case in suite.cases:
        if case.jar_keys and not on_toys:
            raise suite.fault(case, case.jar_keys[0], TOYS_ONLY)
        if case.jar_keys and DURABLE not in host.specs:
            raise suite.fault(case, case.jar_keys[0], f"it needs the jar. Add {DURABLE} under [toys].")


def check_tools(suite: Suite, host: Host) -> None:
    """Every tool and argument that a case names must exist. A hidden tool exists."""
    listed = host.registry.tools | host.registry.hidden
    own = [SEARCH["name"]] * suite.search + [DELEGATE["name"]] * suite.delegate
    down = [id for id, status in host.servers.items() if status.state != "up"]
    for case in suite.cases:
        calls = {f"calls[{n}]": call for n, call in enumerate(case.calls, 1)}
        described = calls | {f"may_call[{n}]": call for n, call in enumerate(case.may_call, 1)}
        for server_id in down:
            is_called = any(call.tool.startswith(registry_key(server_id, "")) for call in described.values())
            if is_called or (server_id == DURABLE and case.jar_keys):
                problem = f"case '{case.id}' needs {server_id}, which is not up"
                raise ShelfError(f"{suite.source}, {problem}. Nothing was run.")
        for key, call in described.items():
            if call.tool in own:
                continue
            if call.tool not in listed:
                raise suite.fault(case, f"{key}.tool", no_such_tool(call.tool, listed))
            if mistake := no_such_argument(call, listed[call.tool]):
                raise suite.fault(case, f"{key}.arguments", mistake)


def no_such_tool(name: str, listed: Mapping[str, Tool]) -> str:
    if name in (SEARCH["name"], DELEGATE["name"]):
        setting = "search" if name == SEARCH["name"] else "delegate"
        return f"the host offers '{name}' only if the file says: {setting} = true"
    meant = [
        key for key, tool in listed.items() if name in (tool.name, offered_name(tool.server_id, tool.name))
    ]
    if meant:
        return f"a case names a tool by its key. Write {' or '.join(map(repr, meant))}."
    return f"no server offers '{name}'.{did_you_mean(name, listed) or ' A key reads server::tool.'}"


def no_such_argument(call: CallPattern, tool: Tool) -> str | None:
    taken = list(restore_names(tool.input_schema.get("properties", {}), tool.renamed))
    if not taken or tool.input_schema.get("additionalProperties"):
        return None  # its schema doesn't say
    for name in call.arguments:
        if name not in taken:
            advice = did_you_mean(name, taken) or f" It takes: {', '.join(taken)}."
            return f"{tool.key} takes no '{name}'.{advice}"
    return None


class Watcher:
    def __init__(self, case_id: str, say: Callable[[str], None]) -> None:
        self._case_id, self._say = case_id, say
        self.activity = "waiting for the servers"
        self.notices: list[str] = []

    def on_event(self, event: Event) -> None:
        match event:
            case TurnStarted():
                self.activity = "waiting for the model"
            case TextArrived():
                self.activity = "the model is still writing"
            case CallStarted(call):
                self.activity = f"waiting for {shown_name(call.name)}"
            case Notice(text=text) if not text.startswith(STILL_WAITING):  # that is our own news
                self.notices.append(text)

    async def report(self) -> None:
        for n in count(1):
            await asyncio.sleep(REPORT_SECONDS)
            self._say(f"{self._case_id}, after {n * REPORT_SECONDS:g} s: {self.activity}.")
