"""The shelf panel, in a browser: its servers, what went wrong with them, and the lists under the filter."""

import json
import re

import pytest
from app.driver import LAPTOP, tool
from support.scripted import offering, scripted
from support.sign_in import GuardedWeb

from shelf.host.secrets import MASK


@pytest.fixture(scope="module")
def app(start_app, endpoint):
    tools = [
        "tag",
        *(tool(f"other_{n}", "Does not commit.") for n in range(45)),
        tool("cipher", "Scrambles a message. " * 10 + "It uses Atbash."),
        "commit",
        {"name": "unusable", "inputSchema": {"type": "string"}},
    ]
    servers = {
        "left": scripted({"excludeTools": ["typo"]}, tools=tools),
        "right": scripted(tools=["tag"]),
        "broken": scripted(complain="\n".join(f"line {n} of a long complaint " * 4 for n in range(30))),
    }
    return start_app("--model", "scripted", "--base-url", endpoint.url, config={"mcpServers": servers})


def test_the_shelf_says_what_went_wrong(tab, endpoint):
    tab.expect(tab.server("broken").locator(".state")).to_have_text("failed")
    tab.expect(tab.server("broken")).to_contain_text("status 3")
    tab.expect(".warnings").to_contain_text(["unusable: its input schema", "'typo' in excludeTools"])
    tab.expect("#model").to_have_text(f"scripted at 127.0.0.1:{endpoint.port}")
    for name in ("Namespacing", "Unhide the forgetful jar"):
        tab.expect(tab.switch(name)).to_be_disabled()


def test_a_long_reason_is_folded_and_never_pushes_the_tools_away(tab):
    tab.resize(*LAPTOP)
    tab.expect(tab.tool("tag")).to_be_in_viewport(ratio=0.99)
    tab.expect("#server-count").to_have_text("3 · 1 failed · 2 warnings")
    tab.page.locator(".reason summary").click()
    tab.expect(".reason pre").to_contain_text("line 29")
    tab.expect(tab.tool("tag")).to_be_in_viewport()
    scrolling = """node => { let n = 0;
        for (; node; node = node.parentElement) n += node.scrollHeight > node.clientHeight + 1;
        return n }"""
    assert tab.page.locator(".reason pre").evaluate(scrolling) <= 1


def test_a_server_that_is_not_up_shows_why_and_start_says_so_too(start_app, open_tab):
    servers = {
        "lost": scripted({"envFile": "absent.env"}),
        "crashed": scripted(complain="Starting up.\nfatal: no token"),
        "threw": scripted(complain="Starting up.\nError: no module\n  code: 7"),
        "off": scripted({"disabled": True}),
    }
    tab = open_tab(app := start_app(config={"mcpServers": servers}))
    lost, crashed, threw = tab.page.locator(".reason summary").all()
    assert lost.inner_text().startswith(str(app.folder / "absent.env"))
    assert lost.evaluate("node => node.scrollWidth <= node.clientWidth")
    assert crashed.inner_text() == "it exited with status 3.\nfatal: no token"
    assert threw.inner_text() == "it exited with status 3.\nError: no module"
    for name, why in [("off", "switched off in the config"), ("lost", "absent.env")]:
        tab.button(f"Start {name}").click()
        tab.expect("#toast").to_contain_text(re.compile(f"{name} was not started.*{why}"))


def test_the_filter_puts_what_was_meant_first(tab):
    queries = dict.fromkeys(["atbash", "scrambling my messages", "left__cipher", "left::ciph"], "cipher")
    for query, first in (queries | {"COMMIT": "commit", "comm": "commit"}).items():
        tab.page.get_by_label("Filter tools").clear()
        tab.page.get_by_label("Filter tools").press_sequentially(query)
        tab.expect("#tools").to_have_attribute("aria-busy", "false")
        assert tab.page.locator("button.tool code").first.inner_text() == first, query


def test_a_huge_shelf_is_usable_while_a_slow_server_connects(start_app, open_tab, tmp_path):
    servers = {
        "slow": scripted({"connectTimeout": 600}, tools=["late"], wait_for=tmp_path / "awake"),
        "many": scripted(label="many", generated=5_000),
    }
    tab = open_tab(start_app(config={"mcpServers": servers}), connecting=1)
    tab.expect("#tool-count").to_have_text("5,000")
    tab.expect("button.tool").to_have_count(40)
    tab.button("Show more").click()
    tab.expect(tab.tool("made_40")).to_be_focused()
    tab.page.get_by_label("Filter tools").fill("MADE_4999")
    tab.expect("#tool-count").to_have_text("1 of 5,000")
    tab.tool("made_4999").click()
    tab.button("Call").click()
    tab.expect("dialog .result").to_have_text("many.made_4999({})")
    tab.button("Close").click()
    tab.expect(tab.tool("made_4999")).to_be_focused()
    tab.expect(tab.server("slow").locator(".state")).to_have_text("connecting")

    (tmp_path / "awake").touch()
    tab.expect("#tool-count").to_have_text("1 of 5,001")
    tab.expect(tab.tool("made_4999")).to_be_focused()


def test_start_reads_the_config_again(start_app, open_tab):
    def write(**config):
        (app.folder / "mcp.json").write_text(json.dumps(config), encoding="utf-8")

    good = scripted(tools=["x"])
    app = start_app(config={"mcpServers": {"a": scripted(complain="no token"), "b": good, "c": good}})
    tab = open_tab(app)
    tab.expect(".server .state").to_have_text(["failed", "up", "up"])

    (app.folder / "mcp.json").write_text('{"mcpServers": {', encoding="utf-8")
    tab.button("Retry: a").click()
    tab.expect("#toast").to_contain_text("a was not started, and nothing has changed")
    tab.expect(".entry.error").to_contain_text("mcp.json")

    mended = offering({"env": {"API_TOKEN": "hush-12345"}}, tools=[tool("y", "hush-12345")], prompts=["p"])
    write(mcpServers={"a": mended, "b": good, "d": good}, rules=[{"tool": "x", "then": "deny"}])
    tab.button("Start a").click()
    tab.expect("#toast").to_contain_text("until you press Start: d. No longer in it, and stopped: c.")
    tab.expect(".server strong").to_have_text(["a", "b", "d"])
    tab.expect(".server .state").to_have_text(["up", "up", "stopped"])
    tab.expect("#kinds [value=prompts] span").to_have_text("1")
    tab.open_entry("x")
    tab.button("Call").click()
    tab.expect("dialog .result").to_contain_text("The host denied this call")
    assert not any("hush" in frame for frame in tab.frames)


def test_signing_in_and_out_opens_nothing_unasked_and_shows_no_token(start_app, open_tab):
    with GuardedWeb(agrees=False) as web:
        tab = open_tab(start_app(config={"mcpServers": {"far": {"url": f"{web.url}/mcp"}}}))
        tab.expect(".reason").to_contain_text("it needs a sign-in")
        assert web.authorizations == [] and len(tab.page.context.pages) == 1
        tab.sign_in("far")
        tab.expect(".sign-in.problem").to_contain_text("it was declined")
        web.agrees = True
        tab.sign_in("far")
        tab.expect(tab.button("Sign out: far")).to_be_visible()
        tab.expect(".server .state").to_have_text("up")

        tab.open_entry("write")
        tab.button("Call").click()
        tab.expect("dialog .result").to_contain_text("a sign-in that allows more")
        tab.button("Close").click()
        assert len(web.authorizations) == 2
        tab.sign_in("far")
        tab.expect(tab.button("Sign out: far")).to_be_visible()
        tab.expect(tab.button("Sign in: far")).to_be_hidden()
        for name, result in [("write", "write({})"), ("leak", f'["{MASK}", "{MASK}"')]:
            tab.open_entry(name)
            tab.button("Call").click()
            tab.expect("dialog .result").to_contain_text(result)
            tab.button("Close").click()

        tab.button("Sign out: far").click()
        tab.expect("#toast").to_contain_text("deleted and revoked")
        tab.expect(".server .actions button").to_have_text(["Sign in"])
        assert web.issued and not any(token in frame for token in web.issued for frame in tab.frames)
