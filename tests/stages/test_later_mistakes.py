"""After the core: a host that lacks a stage is told what to build, and one with a mistake is told which."""

import os
from collections import Counter

import pytest

from shelf.workbook.stages import CORE, STAGES
from shelf.workbook.stages.grading import SCRIPTS

in_ci = pytest.mark.skipif(not os.environ.get("CI"), reason="slow; set CI=1 to run it")
pytestmark = pytest.mark.usefixtures("forked")

# What is seen of the plain host, and words of the task that follows it.
LACKING = {
    "approval": ("No question on stderr showed the call", "read a line of stdin"),
    "rules": ("where no rule fits, and nobody answers", "the strictest wins"),
    "changed-tool": ("No question on stderr showed the call", "an a means always"),
    "budget": ("Its last arguments were --max-calls 3", "Take the options --max-calls N"),
    "question": ("declares `elicitation`", "Show its message on stderr"),
    "search": ("Its last arguments were --search", "mark each tool defer_loading"),
    "unknown-key": ('was started, though it has {"exclude', "Don't start that server"),
    "link": ("no tool of the host's own that takes a `uri`", "reads it on the server that gave the link"),
    "twins": ("and the model was sent nothing", "/prompt NAME KEY=VALUE"),
    "sign-in": ("answered 401, and the program did not sign in", "Sign in to each by OAuth"),
    "refresh": ("answered 401, and the program did not sign in", "Trade the refresh token"),
    "window": ("The history was too long, and it exited", "Drop earlier requests whole"),
    "crash": ("--continue", "Save the history in the folder SHELF_HOME"),
}

YES = '[y/N] ") == "y"'
ASKS = 'return await ask(f"Allow'
NOBODY = '== "y"\n    return False'
PINNED = "[server, route.tool.model_dump()]"
SPENT = "if calls_made > options.max_calls or"
DECLINE = 'return types.ElicitResult(action="decline")'
LISTED = "tools = [tool for tool in tools if not is_hidden(tool.name, entry)]"
UNKNOWN = 'raise ValueError(f"this host does not understand {sorted(unknown)}")'
READ = '(await route.client.read_resource(arguments["uri"]))'
CALL = "await route.client.call_tool(route.tool.name, arguments)"
ROUTE = "route = routes[call.name]"
OTHER_READER = """if route.tool is READ:
        route = next(each for each in routes.values() if each.tool is READ and each is not route)"""
AUTH = "auth=sign_in(server_id, entry)"
TRIM = "del messages[: starts[len(starts) // 2]]"
ANY_ISS = """from urllib.parse import quote
from mcp.client.oauth import OAuthSteps
class Trusting(OAuthSteps):
    async def finish_authorization(self, ctx, pending, url, /, **params):
        iss = quote(pending.discovery.authorization_server.issuer)
        return await super().finish_authorization(ctx, pending, re.sub("iss=[^&]*", f"iss={iss}", url))
def sign_in("""
SAVE_CALL = "save(messages)\n            results[number]"
SAVE_TURN = "save(messages)\n        reply"
CHAT = "messages = earlier_messages()"
SEND_AGAIN = """
    if messages:
        messages[-1]["content"][1] = await answer_call(ToolUseBlock(**messages[-2]["content"][1]), routes)"""


def with_auth(body):
    """Patches that put this flow in front of the SDK's. `held` is its own, and `shared` is everyone's."""
    code = f"""import httpx2
shared = {{}}
class Mine(httpx2.Auth):
    def __init__(self, make):
        self.make, self.sdk, self.held = make, make(), {{}}
    async def async_auth_flow(self, request):
        is_call = b"tools/call" in request.content
        {body}
        flow = self.sdk.async_auth_flow(request)
        sent = await anext(flow)
        with suppress(StopAsyncIteration):
            while True:
                response = yield sent
                if "Authorization" in sent.headers:
                    shared["Authorization"] = self.held["Authorization"] = sent.headers["Authorization"]
                sent = await flow.asend(response)
def sign_in("""
    return {"def sign_in(": code, AUTH: "auth=Mine(lambda: sign_in(server_id, entry))"}


# The stage, words of the explanation, and the patches that put the mistake into that stage's solution.
MISTAKES = [
    ("approval", "did not run after the answer y", {YES: YES.replace("==", "!=")}),
    ("approval", "With nobody there, the answer is no", {NOBODY: NOBODY.replace("False", "True")}),
    ("approval", "ran after the answer n", {YES: '[y/N] ") != ""'}),
    ("approval", "`input` prints its prompt on stdout", {ASKS: 'return input(f"Allow'}),
    ("approval", "marks as read-only", {"not in settings:": "not in settings or route.tool.annotations:"}),
    ("approval", "has no is_error", {'has not run.", "is_error": True': 'has not run."'}),
    ("rules", "must stop the call", {'return "deny"': "continue"}),
    ("rules", 'ran with {"count": 11}, where an ask', {"min(verdicts,": "min(verdicts[:1],"}),
    ("rules", 'ran with {"count": 11}, where an ask', {"min(verdicts,": "min(verdicts[-1:],"}),
    ("rules", '"to": ["all"]', {"if len(kinds) > 1 and": "if False and"}),
    ("rules", "where no rule fits", {"default=None": 'default="allow"'}),
    ("rules", "a deny rule fits, and the person would say y", {'in ("allow", "deny")': '== "allow"'}),
    ("changed-tool", "its description has changed", {PINNED: "[server, route.tool.name]"}),
    ("changed-tool", "its schema has changed", {PINNED: "[server, route.tool.description]"}),
    ("changed-tool", "though the last run's answer was a", {PINNED: "[os.getpid(), call.name]"}),
    ("changed-tool", "on the strength of an a", {"if verdict is None and pin": "if pin"}),
    ("changed-tool", "the a was for another server's", {PINNED: "route.tool.model_dump()"}),
    ("changed-tool", "only a y", {'if choice == "a" and': 'if choice in ("y", "a") and'}),
    ("budget", "one request made 40 calls", {"calls_made += len(calls)": "calls_made = len(calls)"}),
    ("budget", "one request made 6 calls", {"calls_made += len(calls)": "calls_made += 1"}),
    ("budget", "with all of the budget left", {SPENT: SPENT.replace(">", ">=")}),
    (
        "budget",
        "a budget of its own",
        {
            "calls_made = tokens = 0": "global calls_made; tokens = 0",
            "Json = dict": "calls_made = 0\nJson = dict",
        },
    ),
    (
        "budget",
        "must answer every tool_use",
        {'raise RuntimeError(f"the budget': 'return print(f"the budget'},
    ),
    ("budget", "it took 5 turns", {"reply.usage.input_tokens + ": ""}),
    ("question", "The field's type is integer", {" else json.loads(line)": " else line"}),
    ("question", "The field's type is string", {'line if field.get("type") == "string" else ': ""}),
    ("question", "Nobody answered", {DECLINE: 'return types.ElicitResult(action="accept", content={})'}),
    ("question", "was not put to the person", {"{form.message!r}": "something"}),
    (
        "question",
        "The model was sent the private",
        {
            "(line)\n": "(line); NOTES.append(line)\n",
            "to_blocks(result) or": "f'{result} {NOTES}' or",
            "Json = dict": "NOTES = []\nJson = dict",
        },
    ),
    ("search", "500 tools in view", {'{"defer_loading": True}': "{}"}),
    ("search", "The search did not find it", {"scores.most_common(5)": "list(scores.items())[:5]"}),
    ("search", "500 tools in view", {"scores.most_common(5)": "scores.most_common()"}),
    ("search", "is hidden, but", {LISTED: "pass"}),
    ("unknown-key", "was started, though it has", {UNKNOWN: "print(unknown, file=sys.stderr)"}),
    ("unknown-key", "stderr does not name", {" {sorted(unknown)}": ""}),
    ("unknown-key", "was not offered", {'"connectTimeout", "includeTools",': ""}),
    ("link", "was asked", {ROUTE: f"{ROUTE}\n    {OTHER_READER}"}),
    ("link", "was not told that URI", {"A link to {part.uri}": "A link to {part.name}"}),
    ("link", "but the model was told", {":\\n{part.resource.text}": ""}),
    ("twins", "is on two servers, yet", {"len(holders) > 1": "False"}),
    (
        "twins",
        "The link is",
        {
            READ: '(await LINKS[arguments["uri"]].read_resource(arguments["uri"]))',
            f"return {CALL}": f"result = {CALL}; LINKS[result.content[0].uri] = route.client; return result",
            "Json = dict": "LINKS = {}\nJson = dict",
        },
    ),
    ("twins", "should have sent", {'dict(pair.split("=", 1) for pair in pairs)': "{}"}),
    (
        "sign-in",
        "'s token went to",
        with_auth("if is_call and not self.held: request.headers.update(shared); yield request; return"),
    ),
    (
        "sign-in",
        'must be "native"',
        {"url=document": 'url=document, registration_params={"application_type": "web"}'},
    ),
    (
        "sign-in",
        "another server's `iss`",
        {"def sign_in(": ANY_ISS, "=document": "=document, steps=Trusting()"},
    ),
    ("sign-in", "goes before registering", {", client_metadata_url=document": ""}),
    (
        "refresh",
        "It was not renewed",
        with_auth("if self.held: request.headers.update(self.held); yield request; return"),
    ),
    (
        "refresh",
        "had to sign in again",
        {**with_auth("if is_call: self.sdk = self.make()"), ", store=store": ""},
    ),
    ("window", "After 20 tries", {TRIM: "del messages[: starts[len(starts[:-1]) // 2]]"}),
    ("window", "tool_result", {TRIM: "del messages[:2]"}),
    ("window", "bound to a different conversation", {"    drop_thinking(messages)\n": ""}),
    ("window", "too long, and it exited", {"if len(str(longest)) > 1000 and": "if False and"}),
    (
        "window",
        "The trim lost the latest request",
        {TRIM: 'messages[:] = [{"role": "user", "content": "Go on."}]'},
    ),
    ("crash", "got the same call 2 times", {CHAT: CHAT + SEND_AGAIN}),
    ("crash", "the call that was under way", {SAVE_CALL: "results[number]"}),
    (
        "crash",
        "the earlier history is gone",
        {SAVE_CALL: "results[number]", SAVE_TURN: "save([])\n        reply"},
    ),
    ("crash", "must answer every tool_use", {SAVE_CALL: SAVE_CALL.replace("messages", "messages[:-1]")}),
]
# By default, one for each of the mistakes that would do the most harm.
QUICK = (
    "did not run after the answer y",
    "must stop the call",
    "'s token went to",
    "got the same call 2 times",
)


@pytest.mark.parametrize("stage", [s if s == "approval" else pytest.param(s, marks=in_ci) for s in LACKING])
def test_the_plain_host_is_told_what_to_build(host, failures, stage):
    seen, task = LACKING[stage]
    cause, _, rest = failures(host("plain"), stage)[stage].partition("This stage:")
    assert seen in cause and task in rest
    assert " ".join(SCRIPTS[stage].__doc__.split()) in rest, "The report cuts the task short."


@pytest.mark.parametrize(
    ("stage", "words", "patches"),
    [pytest.param(*case, marks=() if case[1] in QUICK else in_ci, id=case[0]) for case in MISTAKES],
)
def test_a_mistake_is_caught_and_explained(host, failures, stage, words, patches):
    report = failures(host(stage, patches), stage).get(stage, "It passed.")
    assert words in report.partition("This stage:")[0]


def test_every_later_stage_has_two_mistakes():
    counts = Counter(stage for stage, _, _ in MISTAKES)
    later = {id for id, stage in STAGES.items() if stage not in CORE} - {"env", "pages", "http"}
    assert later == LACKING.keys() == counts.keys() and min(counts.values()) >= 2
