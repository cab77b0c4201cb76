import json
import subprocess
import sys

import pytest
from support.scripted import journal, scripted

from shelf import ConfigError, Host, Rulebook, ShelfError, Tool
from shelf.host.config.spec import ServerSpec
from shelf.host.secrets import MASK
from shelf.host.uris import hides_uri

JAR = Tool("jar", "cookies", input_schema={"properties": {"count": {"default": 1}}})
RULES = [
    {"server": "jar", "then": "allow"},
    {"tool": "cook*", "when": {"action": "eat", "count": {">": 10}}, "then": "ask"},
    {"when": {"action": "eat", "count": {">=": 1000}}, "then": "deny"},
]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ({"action": "eat", "count": 2}, "allow"),
        ({"action": "eat"}, "allow"),
        ({"action": "add", "count": "lots"}, "allow"),
        ({"action": "eat", "count": 500}, "ask"),
        ({"action": "eat", "count": 1000.0}, "deny"),
        ({"action": "eat", "count": "500"}, "deny"),
        ({"action": "eat", "count": True}, "deny"),
        ({"action": "eat", "count": None}, "deny"),
        ({"action": "eat", "count": float("nan")}, "deny"),
        ({"action": ["eat"], "count": 500}, "deny"),
        ({"count": 500}, "deny"),
    ],
)
def test_the_strictest_rule_wins_and_doubt_denies(arguments, verdict, order):
    assert Rulebook(RULES[::order], "config").decide(JAR, arguments).verdict == verdict


def test_a_glob_is_not_fooled_by_a_parent_folder():
    book = Rulebook([{"when": {"path": {"glob": "/notes/*"}}, "then": "allow"}], "config")
    assert book.decide(JAR, {"path": "/notes/a.txt"}).verdict == "allow"
    assert book.decide(JAR, {"path": "/notes/../etc"}).verdict == "deny"
    assert book.decide(JAR, {"path": "/etc"}) is None


def verdict_of(then, test, given):
    decision = Rulebook([{"when": {"it": test}, "then": then}], "config").decide(JAR, {"it": given})
    return decision and decision.verdict


@pytest.mark.parametrize(
    ("written", "uri", "is_caught"),
    [
        *(
            ("notes://café/pay", f"notes://{rest}", True)
            for rest in ("café/pay?v=2", "café/pay#top", "café/pay/", "café/x/../pay", "cafe\u0301/pay")
        ),
        ("notes://café/*", "NOTES://CAF%C3%89//./pay", True),
        ("notes://café/pay", "notes://café/payroll", False),
        ("db://x?table=salaries", "db://x?v=2&table=%53alaries#top", True),
        ("db://x?table=salaries", "db://x?table=menu", False),
        ("db://x?table=salaries", "db://x", False),
        ("db://x/v?.txt", "db://x/V1.txt?raw", True),
        ("*=salaries", "db://x?table=SALARIES", True),
    ],
)
def test_hiding_and_a_deny_rule_catch_the_same_spellings(written, uri, is_caught):
    assert hides_uri(ServerSpec("a", exclude_resources=[written]), uri) == is_caught
    assert (verdict_of("deny", {"glob": written}, uri) == "deny") == is_caught
    if "*" not in written:
        assert (verdict_of("deny", written, uri) == "deny") == is_caught


@pytest.mark.parametrize(
    ("glob", "path", "verdict"),
    [
        *(("/srv/files/secret/*", path, "deny") for path in ("secret/k.txt", "k.txt", "~/k", "C:/k")),
        ("/srv/files/secret/*", "/srv/files/Secret", "ask"),
        ("/srv/files/secret/*", "/srv/files/k.txt", None),
        ("C:/secret/*", "c:\\Secret\\k", "ask"),
        ("secret/*", "/srv/files/secret/k.txt", "ask"),
        ("secret/*", "public/k.txt", None),
        ("*/secret/*", "secret/k.txt", "deny"),
        ("*.env", "notes.txt", None),
    ],
)
def test_a_restriction_on_a_path_is_not_passed_by_one_that_starts_elsewhere(glob, path, verdict):
    assert verdict_of("ask", {"glob": glob}, path) == verdict


@pytest.mark.parametrize(
    ("paths", "allowing", "denying"),
    [(["/a/1", "/a/2"], "allow", "deny"), (["/a/1", "/b/2"], None, "deny"), (["/b/1"], None, None)],
)
def test_a_glob_allows_a_list_if_all_of_it_fits_and_denies_it_if_any_does(paths, allowing, denying):
    assert [verdict_of(then, {"glob": "/a/*"}, paths) for then in ("allow", "deny")] == [allowing, denying]


def test_a_rule_sees_a_renamed_parameter_under_either_name():
    tool = Tool("a", "query", renamed={"top-1": "$top"})
    book = Rulebook([{"when": {"$top": {">": 5}}, "then": "ask"}], "config")
    assert book.decide(tool, {"top-1": 9}).verdict == book.decide(tool, {"$top": 9}).verdict == "ask"


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("deny", "a rule is an object"),
        ({"tools": "x", "then": "deny"}, "Did you mean 'tool'"),
        ({"then": "block"}, '"then" must be'),
        ({"tool": ["x"], "then": "deny"}, "one name or glob"),
        ({"when": {"n": {}}, "then": "allow"}, "a test for each argument"),
        ({"when": {"n": {"gt": 1}}, "then": "deny"}, "not a comparison"),
        ({"when": {"n": {">": "1"}}, "then": "deny"}, "takes a number"),
        ({"when": {"n": {">": float("nan")}}, "then": "deny"}, "takes a number"),
    ],
)
def test_a_malformed_rule_is_refused_with_its_place(rule, words):
    with pytest.raises(ConfigError, match=f"mcp.json, rule 2: .*{words}"):
        Rulebook([RULES[0], rule], "mcp.json")


@pytest.mark.anyio
async def test_the_host_denies_on_every_route_and_logs_without_secrets(tmp_path):
    entry = scripted({"env": {"TOKEN": "hunter2-secret"}}, tools=["wipe", "read"], journal=tmp_path / "j")
    config = {
        "mcpServers": {"a": entry},
        "rules": [{"tool": name, "then": "deny"} for name in ("wipe", "wpie")],
    }
    async with Host.from_config(config, log=tmp_path / "log") as host:
        assert "denied" in (await host.dispatch("a__wipe")).text
        assert "denied" in (await host.call("wipe")).text
        await host.call("read", {"text": "hunter2-secret\n"})
        assert host.warnings == ['The rule "deny *::wpie" covers no tool that a server has listed.']
    assert journal(tmp_path / "j", "call") == ["read"]
    entries = [json.loads(line) for line in (tmp_path / "log").read_text(encoding="utf-8").splitlines()]
    assert [(e["version"], e["tool"], e["verdict"]) for e in entries] == [(1, "wipe", "deny")] * 2 + [
        (1, "read", "allow")
    ]
    assert entries[2]["arguments"] == {"text": f"{MASK}\n"}


def test_a_log_that_cannot_be_written_stops_the_host_before_it_starts(tmp_path):
    with pytest.raises(ShelfError, match="can't be written"):
        Host.from_config(log=tmp_path / "missing" / "log")


@pytest.mark.parametrize(
    "path",
    [
        *("notes/./private/k", "notes//private/k", "notes/././/private/k", "./notes/private/k"),
        *("notes/private\\k", "notes/PRIVATE/k", "notes/%70rivate/k", "notes/a/%2e%2e/private/k"),
    ],
)
def test_a_restriction_holds_however_a_path_is_spelled(path):
    rules = [
        {"when": {"path": {"glob": "notes/*"}}, "then": "allow"},
        {"when": {"path": {"glob": "notes/private/*"}}, "then": "deny"},
    ]
    book = Rulebook(rules, "config")
    assert book.decide(JAR, {"path": path}).verdict == "deny"
    assert book.decide(JAR, {"path": "notes/./public/k"}).verdict == "allow"
    assert book.decide(JAR, {"path": "NOTES/k"}) is None


@pytest.mark.parametrize("name", ["s__wipe", "s::wipe", "s__*", "mcp__s__wipe"])
def test_a_restriction_may_give_the_full_name_and_a_permission_may_not(name):
    deny, allow = (Rulebook([{"tool": name, "then": then}], "config") for then in ("deny", "allow"))
    assert deny.decide(Tool("s", "wipe"), {}).verdict == "deny"
    assert deny.decide(Tool("other", "wipe"), {}) is None
    assert allow.decide(Tool("s", "wipe"), {}) is None


@pytest.mark.anyio
async def test_an_ask_rule_stops_a_models_call_and_not_a_persons(tmp_path):
    entry = scripted({"autoApprove": ["*"]}, tools=["wipe"], journal=tmp_path / "j")
    async with Host.from_config({"mcpServers": {"a": entry}, "rules": [{"then": "ask"}]}) as host:
        assert "needs a person's approval" in (await host.dispatch("a__wipe")).text
        assert journal(tmp_path / "j", "call") == []
        assert not (await host.call("wipe")).is_error


FILL_THE_DISK = """
import resource, signal, sys
from pathlib import Path
from shelf.host.calls import Call, CallContext
from shelf.host.decision_log import DecisionLog
from shelf.host.secrets import Secrets
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
log = DecisionLog(Path(sys.argv[1]), Secrets())
for room in (-1, 250, -1):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
    print(CallContext(Call("x", {"room": room}), [log.on_event]).start().refuse("no").text)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the limit on a file's size is POSIX")
def test_a_full_disk_leaves_no_half_record_in_the_log(tmp_path):
    said = subprocess.check_output([sys.executable, "-c", FILL_THE_DISK, tmp_path / "log"], text=True)
    assert said.count("can't be written") == 1
    assert journal(tmp_path / "log", "arguments") == [{"room": -1}] * 2


@pytest.mark.anyio
async def test_a_record_after_half_a_record_is_readable(tmp_path):
    (tmp_path / "log").write_bytes(b'{"version": 1, "ti')
    async with Host.from_config({"a": scripted(tools=["x"])}, log=tmp_path / "log") as host:
        await host.call("x")
    assert json.loads((tmp_path / "log").read_bytes().splitlines()[1])["tool"] == "x"
