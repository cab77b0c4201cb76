"""The page on the bundled shelf, with the practice model."""

import json
import re

import pytest

BOTH = "Encode 'meet me at dawn' with BOTH secret_code tools and compare them."
CAESAR = "Encode 'abc' with Caesar"


@pytest.fixture(scope="module")
def app(start_app):
    return start_app()


def test_the_shelf_shows_servers_shared_names_and_hidden_tools(tab):
    tab.expect(".server strong").to_have_text(["cookie-jar", "toolbox", "durable-jar"])
    tab.expect(".server .state").to_have_text(["up"] * 3)
    tab.expect(tab.server("toolbox")).to_contain_text(re.compile(r"4 tools · ~\d+ tokens"))
    tab.expect("#cost").to_contain_text("estimate")
    tab.expect("#source").to_contain_text("temporary")
    tab.expect(tab.tool("secret_code").locator(".badge")).to_have_text(["cookie-jar", "toolbox"])
    tab.expect(tab.tool("cookie_jar").locator(".badge")).to_have_text(["durable-jar", "cookie-jar hidden"])

    tab.open_entry("secret_code")
    tab.expect(".seen code").to_have_text(["cookie-jar__secret_code", "toolbox__secret_code"])


def test_one_click_gets_both_ciphers(tab, app):
    tab.ask(click=BOTH)
    tab.expect("#model").to_have_text("the practice model (offline, not Claude)")
    tab.expect(".call .badge").to_have_text(["cookie-jar", "toolbox"])
    tab.expect(".call .arguments").to_contain_text(["meet me at dawn"] * 2)
    tab.expect(".call .result").to_have_text(["phhw ph dw gdzq", "nvvg nv zg wzdm"])
    tab.expect(".call .outcome").to_have_text([re.compile(r"^[\d.]+ m?s$")] * 2)
    tab.expect(".said").to_contain_text("The results differ.")
    tab.expect("#announcer").to_contain_text("The results differ.")
    assert all(url.startswith(app.url) for url in tab.urls)
    assert tab.page.context.cookies() == []


def test_without_namespacing_the_wrong_cipher_answers_in_that_tab_alone(tab, open_tab, app):
    tab.ask(click=CAESAR)
    tab.flip("Namespacing")
    tab.expect(".divider").to_contain_text("New conversation. Namespacing is off")
    tab.expect(tab.tool("secret_code")).to_contain_text("cookie-jar shadowed")
    tab.resize(1024, 768)  # too narrow for the shelf
    tab.expect("#break .badge.shadowed").to_be_in_viewport()
    tab.ask(click=CAESAR)
    tab.expect(".call .result").to_have_text(["def", "zyx"])
    tab.expect(tab.page.locator(".turn").nth(2)).to_contain_text("1 message")

    other = open_tab(app)
    other.ask(click=CAESAR)
    other.expect(".call .result").to_have_text(["def"])


def test_the_rest_carry_on_when_a_server_stops(tab, open_tab, app):
    other = open_tab(app)
    tab.button("Stop toolbox").click()
    for each in (tab, other):
        each.expect(each.server("toolbox")).to_contain_text("it was stopped")
        each.expect(".divider").to_contain_text("Gone: toolbox__")
    tab.expect(tab.button("Start toolbox")).to_be_focused()
    tab.ask(click=CAESAR)
    tab.expect(".call .result").to_have_text(["def"])
    tab.start("toolbox")


def test_the_forgetful_jar_loses_the_cookies_and_the_durable_one_keeps_them(tab, app):
    servers, results = [], []
    forgot = "0 cookies. [Server 'cookie-jar' has restarted, and may have forgotten what earlier calls did.]"
    for unhidden, server, left in [(True, "cookie-jar", forgot), (False, "durable-jar", "5 cookies.")]:
        tab.flip("Unhide the forgetful jar")
        tab.expect(tab.tool("cookie_jar").locator(".hidden")).to_have_count(0 if unhidden else 1)
        tab.ask(click="Add 5 cookies")
        tab.button("Restart cookie-jar").click()
        tab.ask(click="Count")  # at once, as an impatient person would
        servers += [server] * 2
        results += ["The jar holds 5 cookies.", f"The jar holds {left}"]
        tab.expect(".call .badge").to_have_text(servers)
        tab.expect(".result").to_have_text(results)
    assert not list((app.folder / "home").rglob("jar.sqlite3"))


def test_each_switch_links_to_a_lesson_that_opens(tab):
    assert tab.page.locator("#break article:not(:has(a))").count() == 0
    for link in tab.page.locator("#break a").all():
        with tab.page.context.expect_page() as opened:
            link.click()
        tab.expect(opened.value.locator("h1").first).to_be_visible()
        tab.expect(opened.value.locator(".output:visible").first).to_be_visible()
        assert opened.value.evaluate("document.referrer") == ""
        opened.value.close()


def test_a_call_by_hand_needs_a_server_for_a_shared_name(tab):
    tab.open_entry("secret_code")
    tab.field("message").fill("abc")
    tab.button("Call").click()
    tab.expect("dialog .result").to_have_text(
        "Tool 'secret_code' is provided by multiple servers (cookie-jar, toolbox). "
        "Specify the target server using the 'server_id' field."
    )
    tab.field("server_id").select_option("cookie-jar")
    tab.field("mode").select_option("decode")
    tab.button("Call").click()
    tab.expect("dialog .result").to_contain_text("xyz")
    tab.button("Close").click()
    tab.expect("#entries .call").to_have_count(2)


def test_a_hidden_tool_is_refused_by_hand_too(tab):
    tab.open_entry("cookie_jar")
    tab.field("server_id").select_option("cookie-jar")
    tab.button("Call").click()
    tab.expect("dialog .result").to_contain_text("is hidden on this shelf")


@pytest.mark.parametrize("namespacing", [True, False])
def test_a_sub_agents_calls_are_nested_and_the_budget_says_who_spent_what(tab, namespacing):
    if not namespacing:
        tab.flip("Namespacing")
    tab.flip("Delegation")
    tab.ask(click="Delegate a task")
    tab.expect(".call .call .result").to_contain_text("desserts")
    tab.expect(".budget tbody th").to_have_text(["main", "main/1", "limit"])
    tab.expect(".budget table").to_be_visible()
    tab.expect(".budget thead").to_contain_text("Tokens (estimate)")


def test_search_mode_starts_the_model_with_one_tool(tab):
    tab.flip("Search mode")
    tab.expect("#cost").to_contain_text("Search mode starts with")
    tab.ask("Reverse the text 'abc'")
    tab.expect(".call .title code").to_have_text(["search_tools", "toolbox__reverse_text"])
    tab.open_wire()
    tools = json.loads(tab.page.locator("pre.request").first.inner_text())["tools"]
    assert [tool["name"] for tool in tools if not tool.get("defer_loading")] == ["search_tools"]
    tab.expect(tab.page.locator(".turn summary").first).to_contain_text(f"1 of {len(tools)} tools in view")
    tab.expect(".in-view").to_contain_text(["search_tools. The", "search_tools, toolbox__reverse_text"])

    tab.flip("Namespacing")
    tab.button("Chat").click()
    tab.ask("Reverse the text 'abc'")
    tab.expect(".divider ~ .divider ~ .call .title code").to_have_text(["search_tools", "reverse_text"])


def test_a_reload_keeps_the_conversation_and_other_tabs_have_their_own(tab, open_tab, app):
    tab.ask(click=CAESAR)
    tab.reload()
    tab.expect(".call .result").to_have_text(["def"])

    with tab.page.expect_popup() as opened:
        tab.page.evaluate("open(location.href)")  # copies sessionStorage, as "Duplicate tab" does
    for other in (open_tab(page=opened.value), open_tab(app)):
        other.ask("Reverse the text 'abc'")
        other.expect(".call .result").to_have_text(["cba"])

    tab.ask("Count the words in 'a b'")
    tab.expect(".call .result").to_have_text(["def", "2"])
    tab.expect(tab.page.locator(".turn").nth(2)).to_contain_text("5 messages")


def test_the_keyboard_alone_is_enough(tab):
    keys = tab.page.keyboard

    def go_to(target, key="Tab"):
        for _ in range(40):
            if target.evaluate("node => node === document.activeElement"):
                return tab.expect(target).to_have_css("outline-style", "solid")
            keys.press(key)
        pytest.fail("The keyboard never reached it.")

    keys.press("Tab")
    keys.press("Enter")
    keys.type("Reverse the text 'abc'\n")
    tab.expect(".budget").to_be_visible()
    tab.wait_until_idle()
    tab.expect("#message").to_be_focused()
    go_to(tab.switch("Namespacing"))
    keys.press("Space")
    tab.expect(".divider").to_be_visible()
    go_to(tab.tool("word_count"), "Shift+Tab")
    keys.press("Enter")
    tab.expect("#tool").to_be_visible()
    go_to(tab.page.locator("#hand-fields textarea"))
    keys.type("one two")
    go_to(tab.button("Call"))
    keys.press("Enter")
    tab.expect("dialog .result").to_have_text("2")
    keys.press("Escape")
    tab.expect(tab.tool("word_count")).to_be_focused()


@pytest.mark.parametrize("width", [320, 800, 1280])
def test_every_view_fits_the_screen_with_the_model_in_sight(tab, width):
    tab.ask(click=BOTH)
    tab.resize(width, 700)
    for view in ("shelf", "chat", "wire", "saved", "break"):
        if (button := tab.page.locator(f"nav [data-view={view}]")).is_visible():
            button.click()
        tab.expect(f"#{view}").to_be_in_viewport(ratio=0.99)
        tab.expect("#model").to_be_in_viewport(ratio=0.99)
        assert tab.page.locator(f"#{view}").evaluate("node => node.scrollWidth <= node.clientWidth")


FAINTEST_TEXT = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  const light = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const linear = (c) => (c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const ground = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? ground(node.parentElement) : colour;
  };
  const ratios = [...document.body.querySelectorAll("*")]
    .filter((node) => node.offsetParent && node.innerText)
    .map((node) => light(getComputedStyle(node).color) / light(ground(node)));
  return [Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))), light(ground(document.body))];
}"""


def test_both_themes_have_the_contrast_that_wcag_asks_for(tab):
    tab.ask(click=BOTH)
    by_day, day = tab.page.evaluate(FAINTEST_TEXT)
    tab.button("Switch to the dark theme").click()
    by_night, night = tab.page.evaluate(FAINTEST_TEXT)
    assert min(by_day, by_night) >= 4.5
    assert day > 0.8 and night < 0.1
