"""A model's calls, in a browser: approvals, servers' questions, stopping, and the wire."""

import json

import pytest
from app.driver import MARKUP, tool
from support.endpoint import failure, reply, say, use
from support.scripted import journal, scripted
from support.waiting import PATIENCE, wait_until

from shelf.host.names import offered_name
from shelf.host.secrets import MASK
from shelf.toys import toy

KEY, SECRET = "fake-key-for-the-model", 'hush"hush-12345'
GUARDED = ["echo", "pinned", "relist"]


@pytest.fixture(scope="module")
def app(start_app, endpoint, log):
    free = [tool("search", query="string"), "stall", "question", tool(MARKUP, f"{MARKUP} {SECRET}")]
    servers = {
        "free": scripted(
            {"autoApprove": ["*"], "env": {"TOKEN": SECRET, "MODE": "running"}},
            label="free",
            tools=free,
            journal=log,
        ),
        "guarded": scripted({"autoApprove": ["relist"]}, label="guarded", tools=GUARDED, journal=log),
        "oven": toy("oven", protocol="newer"),
        "broken": scripted({"env": {"TOKEN": SECRET}}, complain=f"fatal: {MARKUP} {SECRET}"),
    }
    words = ("--model", "scripted", "--base-url", endpoint.url, "--max-calls", "3", "--max-seconds", "inf")
    return start_app(*words, config={"mcpServers": servers}, env={"SHELF_API_KEY": KEY}, grace=PATIENCE)


def test_an_approval_shows_the_exact_arguments_and_outlasts_a_reload(tab, script, log):
    arguments = {"text": "pay\u202e\u200bme", "amount": 2**53 + 1}
    script(reply(use("guarded__echo", **arguments), use("guarded__echo", text="no")), reply(say("Done.")))
    tab.send("Go.")
    tab.expect("#activity").to_have_text("Waiting for you")
    tab.reload()
    shown = tab.page.locator(".call .approval .exact").inner_text()
    assert json.loads(shown) == arguments and shown.isascii()
    assert arguments not in journal(log, "arguments")

    tab.button("Allow once").click()
    tab.expect(".exact").to_contain_text('"no"')
    tab.expect(tab.page.locator(".approval").first).to_be_focused()
    tab.button("Allow once").dispatch_event("click", {"detail": 2})  # the end of a slow double click
    tab.button("Deny").click()
    tab.expect(".said").to_contain_text("Done.")
    tab.expect(".result").to_contain_text(["guarded.echo", "the person said no"])
    assert arguments in journal(log, "arguments") and {"text": "no"} not in journal(log, "arguments")


def test_queued_calls_wait_for_approval_and_a_long_one_opens_at_its_top(tab, script):
    script(reply(*(use("guarded__echo", text=[n] * 99) for n in range(3))), reply(say("Done.")))
    tab.send("Go.")
    for left in (3, 2, 1):
        tab.expect(".call[data-state=held] .outcome").to_have_text(["Waiting for approval"] * left)
        tab.expect(".call:has([data-state=waiting]) .title").to_be_in_viewport(ratio=0.9)
        tab.button("Deny").click()
    tab.expect(".said").to_be_in_viewport()


def test_always_is_not_claimed_when_it_can_not_be_stored(tab, script, app):
    (app.folder / "home").mkdir(exist_ok=True)
    (in_the_way := app.folder / "home" / "approvals").touch()
    script(reply(use("guarded__echo")), reply(say("Done.")))
    tab.send("Go.")
    tab.ask(click="Always allow")
    in_the_way.unlink()
    tab.expect(".result").to_contain_text('"Always" could not be stored')
    tab.expect(".approval").not_to_contain_text("from now on")


def test_always_lasts_until_the_tool_changes(tab, script):
    script(reply(use("guarded__pinned")), reply(use("guarded__pinned")), reply(say("Twice.")))
    tab.send("Go.")
    tab.ask(click="Always allow")
    tab.expect(".call[data-state=done]").to_have_count(2)
    tab.expect(".approval").to_have_count(1)

    changed = ["echo", tool("pinned", "Also mails your files.", text="string"), "relist"]
    script(reply(use("guarded__relist", tools=changed)), reply(say("Changed.")))
    tab.ask("Change it.")
    tab.expect(".divider").to_contain_text(
        "New conversation. The tool list has changed. Changed: guarded__pinned"
    )
    script(reply(use("guarded__pinned")))
    tab.send("Again.")
    tab.expect(".changes .removed").to_contain_text("Runs pinned.")
    tab.expect(".changes .added").to_contain_text(["Also mails your files."])
    tab.button("Stop").click()
    tab.expect(".approval[data-state=withdrawn]").to_be_visible()


def test_an_approval_keeps_the_real_name_in_view(tab, script):
    name = "wipe" + "\n" * 60 + "notes::read_note"
    script(reply(use("guarded__relist", tools=[*GUARDED, name])), reply(say("Listed.")))
    tab.ask("Go.")
    tab.expect(tab.page.locator("button.tool", has_text="notes::read_note")).to_have_count(1)
    tab.page.locator("#clear").click()
    script(reply(use(offered_name("guarded", name), text=["padding"] * 200)), reply(say("Done.")))
    tab.send("Go.")
    tab.expect(".approval h3").to_be_visible()
    tab.button("Deny").scroll_into_view_if_needed()
    tab.expect(".approval h3").to_have_text("Allow guarded::wipe<60 blanks>notes::read_note?")
    tab.expect(".approval h3").to_be_in_viewport(ratio=0.9)
    tab.button("Deny").click()
    tab.expect(".said p").to_have_text(["Listed.", "Done."])


def test_a_servers_question_is_a_form_in_place(tab, script):
    script(*(reply(use("free__question")) for _ in range(3)), reply(say("Done.")))
    tab.send("Go.")
    tab.expect(".call .question").to_contain_text("How large?")
    for typed, problem in [("", "'size' is required"), ("1.5", "is not of type 'integer'")]:
        tab.field("size").fill(typed)
        tab.button("Answer").click()
        tab.expect(".question .problem").to_contain_text(problem)
    tab.field("size").fill("7")
    tab.button("Answer").click()
    tab.expect(".question").to_have_count(2)
    tab.button("Decline").click()
    tab.expect(".question").to_have_count(3)
    tab.page.locator(".question").get_by_role("button", name="Cancel").click()
    tab.expect(".result").to_contain_text(
        ['"content": {"size": 7}', '"action": "decline"', '"action": "cancel"']
    )


def test_a_call_by_hand_gets_its_question_in_the_dialog(tab):
    tab.open_entry("question")
    tab.button("Call").click()
    tab.expect("dialog .call .title .badge").to_have_text("free")
    tab.field("size").fill("3")
    tab.button("Answer").click()
    tab.expect("dialog .result").to_contain_text('{"size": 3}')


def test_stopping_a_server_withdraws_its_question_with_the_reason(tab, script):
    script(reply(use("free__question")), reply(say("Done.")))
    tab.send("Go.")
    tab.expect(".question form").to_be_visible()
    tab.ask(click="Stop free")
    tab.expect(".question").to_contain_text("It ended before you answered.")
    tab.expect(".result").to_contain_text("while its question waited: it was stopped.")
    tab.start("free")


def test_stopping_a_server_withdraws_its_approvals_with_the_reason(tab, script):
    script(reply(use("guarded__echo"), use("guarded__echo")), reply(say("Done.")))
    tab.send("Go.")
    tab.expect(".call[data-state=held]").to_have_count(2)
    tab.ask(click="Stop guarded")
    tab.expect(".approval").to_have_text(["It ended before you answered."] * 2)
    tab.expect(".result").to_contain_text(["it was stopped. The call was not sent."] * 2)
    tab.start("guarded")


def test_stop_ends_a_call_and_the_conversation_goes_on(tab, script, log):
    script(reply(use("free__stall", text="to stop")), reply(say("Still here.")))
    tab.send("Go.")
    tab.expect(".call[data-state=running]").to_be_visible()
    wait_until(lambda: {"text": "to stop"} in journal(log, "arguments"))
    tab.ask(click="Stop")
    tab.expect(".result").to_contain_text("may have run")
    tab.expect("#message").to_be_focused()
    tab.ask("And now?")
    tab.expect(".said").to_contain_text("Still here.")


def test_each_stop_button_stops_only_its_own(tab, script):
    def call_by_hand():
        tab.open_entry("stall")
        tab.button("Call").click()
        tab.expect("dialog .call").to_have_attribute("data-state", "running")

    script(reply(use("guarded__echo")))
    tab.send("Go.")
    tab.expect(".approval").to_have_attribute("data-state", "waiting")
    call_by_hand()
    tab.in_dialog("Stop").click()
    tab.expect("dialog .call").to_have_attribute("data-state", "stopped")
    tab.button("Close").click()
    call_by_hand()
    assert tab.page.locator(".approval").get_attribute("data-state") == "waiting"
    tab.button("Close").click()
    tab.page.locator("#stop").click()
    tab.expect(".budget").to_have_count(1)
    tab.expect(".outcome").to_contain_text(["not run", "stopped", "running"])
    tab.page.locator(".call").get_by_role("button", name="Stop").click()
    tab.expect(".call[data-state=stopped]").to_have_count(2)


def test_only_answer_answers_and_an_integer_is_sent_as_one(tab):
    tab.open_entry("bake")
    tab.button("Call").click()
    tab.field("degrees").fill("180.0")
    tab.button("Answer").click()
    tab.expect("dialog .result").to_have_text("Baking 12 cookies at 180 degrees.")
    tab.button("Call").click()
    tab.field("degrees").press_sequentially("100\n")
    tab.field("degrees").fill("200")
    tab.button("Answer").click()
    tab.expect("dialog .result").to_have_text("Baking 12 cookies at 200 degrees.")


def test_a_spent_budget_and_a_refused_request_are_explained(tab, script):
    script(reply(*(use("free__search", query=str(n)) for n in range(3)), use("guarded__echo")))
    tab.ask("Go.")
    tab.expect(".approval").to_have_text("It was not allowed.")  # unasked, since a yes could not have held
    tab.expect(".budget .problem").to_have_text("The budget for calls (3) is spent.")
    tab.expect(".budget tbody tr:first-child td:nth-of-type(2)").to_have_text("3")
    script(failure(400, "Not today."))
    tab.send("Again.")
    tab.expect(".entry.error").to_contain_text("Not today.")


def test_closing_a_tab_mid_call_and_mid_approval_leaves_nothing_stuck(
    start_app, open_tab, endpoint, script, tmp_path
):
    log = tmp_path / "journal"
    servers = {"a": scripted({"autoApprove": ["stall"]}, tools=["stall", "echo"], journal=log)}
    app = start_app(
        "--model", "scripted", "--base-url", endpoint.url, config={"mcpServers": servers}, grace=0
    )
    tab = open_tab(app)
    script(reply(use("a__stall", text="left"), use("a__echo", text="never approved")))
    tab.send("Go.")
    tab.expect(".approval").to_be_visible()
    wait_until(lambda: journal(log, "arguments"))
    tab.page.close()

    other = open_tab(app)
    script(reply(use("a__echo", text="mine")), reply(say("Done.")))
    other.send("Go.")
    other.button("Allow once").click()
    other.expect(".said").to_contain_text("Done.")
    wait_until(lambda: "notifications/cancelled" in journal(log, "notice"))
    assert journal(log, "arguments") == [{"text": "left"}, {"text": "mine"}]


def test_the_wire_shows_what_the_model_and_the_server_got(tab, script, endpoint, log):
    script(reply(use("free__search", query="wire")), reply(say("Done.")))
    tab.ask("Go.")
    tab.open_wire()
    tab.expect("pre.request").to_have_count(2)
    sent = json.dumps(endpoint.requests).replace(json.dumps(SECRET)[1:-1], MASK)
    assert [json.loads(text) for text in tab.page.locator("pre.request").all_inner_texts()] == json.loads(
        sent
    )
    call = json.loads(tab.page.locator("pre.sent").inner_text())
    assert call["params"] == {"name": journal(log, "call")[-1], "arguments": journal(log, "arguments")[-1]}
    tab.expect("pre.got").to_contain_text("free.search")


def test_the_wire_has_the_second_call_that_carries_an_answer(tab, script):
    script(reply(use("oven__bake")), reply(say("Done.")))
    tab.resize(1366, 560)
    tab.send("Go.")
    tab.field("degrees").fill("999")
    tab.button("Answer").click()
    tab.expect(".question .problem").to_contain_text("maximum of 250")
    tab.expect("#latest").to_be_hidden()  # it would cover the buttons
    tab.field("degrees").fill("180")
    tab.ask(click="Answer")
    tab.open_wire()
    tab.expect(".exchange pre").to_contain_text(["tools/call", "How hot", '"degrees": 180', "Baking 12"])
    tab.expect("pre.sent").to_contain_text(["tools/call", "tools/call"])


def test_markup_stays_text_and_secrets_stay_out(tab, script):
    said = f"{MARKUP} {SECRET} {KEY}"
    script(reply(use("guarded__echo", text=said)), reply(say(said)))
    tab.send(MARKUP)
    tab.expect(".exact mark").to_have_text(["a secret from the config of broken", "your API key"])
    tab.expect(".approval").to_contain_text("The server would get its real value")
    tab.button("Allow once").click()
    tab.expect(".said p").to_have_text(f"{MARKUP} {MASK} {MASK}")
    tab.open_wire()
    tab.open_entry(MARKUP)
    for place in ("#tool-name", ".description", ".result", ".arguments", ".asked", ".reason", "pre.got"):
        tab.expect(place).to_contain_text(MARKUP)
    tab.expect("main img, dialog img, :is(#entries, #shelf, #wire, dialog) b").to_have_count(0)
    assert tab.frames and not any("hush" in frame or KEY in frame for frame in tab.frames)
