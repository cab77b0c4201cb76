"""The chat and its saved conversations, with a model that streams Markdown, thinking, errors and silence."""

import base64
import json
import re

import pytest
from support.endpoint import failure, reply, say, use
from support.scripted import journal, scripted
from support.waiting import PATIENCE, wait_until

from shelf.host.secrets import MASK

KEY = "sk-fake-key-for-the-model"
THOUGHT = {"type": "thinking", "thinking": "Let me see.", "signature": "signed"}
GIF = base64.b64encode(b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;").decode()
ANSWER = """## Two ciphers

| Tool | Gives |
|---|--:|
| jar__code | `def` |
| box__code | **zyx** |

```python
print("<b>")
```

<script>alert(1)</script> [The docs](https://docs.test/a), [home](../x) and ![a chart](https://pixel.test/a.png)
"""


@pytest.fixture(scope="module")
def start(start_app, endpoint, log):
    free = ["give", "print", "question", "stall"]
    servers = {
        "free": scripted({"autoApprove": ["*"]}, tools=free, journal=log),
        "guarded": scripted(label="guarded", tools=["echo"], journal=log),
    }
    config = log.with_name("mcp.json")  # one file for every run, since it is what names the shelf
    config.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
    words = ("--model", "scripted", "--base-url", endpoint.url, "--config", str(config))
    words += ("--system", "Be brief.")
    return lambda *more, **env: start_app(*words, *more, env={"SHELF_API_KEY": KEY} | env, grace=PATIENCE)


@pytest.fixture(scope="module")
def app(start):
    return start()


def test_the_system_prompt_reaches_the_model(tab, script, endpoint):
    script(reply(say("Done.")))
    tab.ask("Go.")
    assert endpoint.requests[0]["system"] == "Be brief."


def test_an_answer_streams_and_a_key_split_across_chunks_never_shows(tab, script, endpoint):
    script(reply(say(f"It is {KEY[:12]}"), say(f"PAUSE{KEY[12:]}, I think.")))
    tab.send("Go.")
    tab.expect(".said p").to_have_text("It is")
    tab.expect("#stop").to_be_visible()
    endpoint.go_on.set()
    tab.expect(".said p").to_have_text(f"It is {MASK}, I think.")
    assert not any(KEY[:8] in frame for frame in tab.frames)


def test_the_hosts_notices_are_shown(tab, script):
    script(reply(), reply(say("Here.")))
    tab.ask("Go.")
    tab.expect(".entry.note").to_contain_text("Asking once more")


def test_a_message_that_is_too_long_is_refused_and_kept(tab):
    tab.page.locator("#message").evaluate("box => box.value = 'é'.repeat(2 ** 19)")
    tab.button("Send").click()
    tab.expect("#toast").to_contain_text("the limit is 1 MB")
    assert len(tab.page.locator("#message").input_value()) == 2**19


def test_markdown_is_formatted_and_nothing_in_it_runs_or_is_fetched(tab, script, app):
    script(reply(THOUGHT, say("Here."), THOUGHT, say(ANSWER)))
    tab.ask("Go.")
    for _ in ("as it streamed", "and after a reload"):
        tab.expect(".said > .inside > *").to_contain_text(
            ["Here.", "Two ciphers", "Tool", "print", "<script>"]
        )
        tab.expect(".said td").to_have_text(["jar__code", "def", "box__code", "zyx"])
        tab.reload()
    tab.expect(".said pre").to_have_text('print("<b>")')
    tab.expect(".said a").to_have_text(["The docs", "Image: a chart"])
    tab.expect(".said").to_contain_text("The docs (docs.test), home (../x)")
    tab.expect(".said :is(img, script, b)").to_have_count(0)
    assert all(url.startswith(app.url) for url in tab.urls)


def test_a_wait_and_each_retry_are_shown_and_the_wire_has_every_failure(tab, script, endpoint):
    status, kind, body = failure(400, "Not today.")
    script(failure(429, "Slow down."), (status, kind, b"PAUSE" + body))
    tab.send("Go.")
    tab.expect(".note").to_contain_text(["it answered HTTP 429. Asking again in"])
    tab.expect(".doing").to_have_text(re.compile(r"Waiting for the model \d+ s"))
    endpoint.go_on.set()
    tab.expect(".entry.error").to_contain_text("Not today.")
    tab.open_wire()
    tab.expect(".turn summary").to_contain_text("failed")
    tab.expect("pre.failure").to_contain_text(["HTTP 429", "(HTTP 400): Not today."])


def test_a_stopped_reply_is_whole_and_says_what_the_model_will_not_see(tab, script, endpoint):
    script(reply(say("I like cats"), say("PAUSE and dogs.")), reply(say("With what?")))
    tab.send("Go.")
    tab.expect(".said p").to_have_text("I like cat")
    tab.button("Stop").click()
    tab.expect(".said p").to_have_text("I like cats")
    tab.expect(".said").to_contain_text("the model won't see it")
    tab.expect(".note").to_contain_text(["Stopped.", "The model won't remember your message"])
    tab.expect(".budget summary").to_contain_text("1 turn")
    tab.ask("Continue.")
    assert endpoint.requests[-1]["messages"] == [{"role": "user", "content": "Continue."}]


def test_the_page_follows_an_answer_or_says_that_there_is_more(tab, script, endpoint):
    script(reply(say("Line.\n\n" * 60), say("PAUSE" + "Line.\n\n" * 60 + "The end.")))
    tab.send("Go.")
    tab.expect(tab.page.locator(".said p").nth(59)).to_be_in_viewport()
    tab.page.locator("#scroller").evaluate("node => node.scrollTop = 0")
    tab.expect("#latest").to_be_visible()
    endpoint.go_on.set()
    tab.expect(".budget").to_have_count(1)
    tab.wait_until_idle()
    tab.expect(".asked").to_be_in_viewport()
    tab.page.locator("#latest").click()
    tab.expect(".budget").to_be_in_viewport()
    tab.expect("#latest").to_be_hidden()


def test_a_new_conversation_keeps_the_record_and_a_reload_keeps_the_typing(tab, script, endpoint):
    script(reply(say("One.")), reply(use("free__question")), reply(say("Two.")))
    tab.ask("First.")
    tab.button("New conversation").click()
    tab.expect(".divider").to_be_visible()
    tab.send("Second.")
    tab.field("size").fill("7")
    tab.page.locator("#message").fill("Half a thou")
    tab.reload()
    tab.expect("#message").to_have_value("Half a thou")
    tab.button("Answer").click()
    tab.expect(".said p").to_have_text(["One.", "Two."])
    assert len(endpoint.requests[1]["messages"]) == 1

    tab.open_wire()
    messages = ["tools/call", "elicitation/create", '"size": 7', '"text"']
    tab.expect(".exchange pre").to_contain_text(messages)
    tab.expect("pre.reply").to_contain_text(["One.", "free__question", "Two."])


def test_a_card_shows_images_progress_and_warnings(tab, script):
    def notice(method, **params):
        return json.dumps({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params})

    picture = {"type": "image", "mimeType": "image/gif", "data": GIF}
    private = {"type": "text", "text": "Yours.", "annotations": {"audience": ["user"]}}
    lines = [
        notice("progress", progressToken="ID", progress=1, total=4, message="Kneading").replace('"ID"', "ID"),
        notice("message", level="warning", data={"msg": "Low on flour.", "extra": None}),
    ]
    script(reply(use("free__give", result={"content": [picture, private]})))
    script(reply(use("free__print", line="\n".join(lines))))
    tab.send("Go.")
    tab.expect(".call img").to_have_js_property("naturalWidth", 1)
    tab.expect(".row:has-text('for you only')").to_contain_text("Yours.")
    tab.expect("progress").to_have_js_property("position", 0.25)
    tab.expect(".progress").to_have_text("1 of 4, Kneading")
    tab.expect(".log").to_have_text("warning: Low on flour.")
    tab.button("Stop").click()
    tab.expect("progress").to_have_count(0)


def test_a_replay_steps_to_the_very_page_that_was_live_and_runs_nothing(tab, script, log):
    script(reply(say("Let me *see*."), use("guarded__echo", text=KEY)), reply(say(ANSWER)))
    tab.send("Replay me.")
    tab.ask(click="Allow once")
    live = tab.page.locator(".asked, .said, .budget, .call .title").all_inner_texts()
    calls = journal(log, "call")
    tab.replay("Replay me.")
    story = ["You ask", "in words", "asks for", "holds", "allows", "result of", "in words", "is over"]
    for step, caption in enumerate(story, 1):
        tab.expect("#step-count").to_have_text(f"Step {step} of 8")
        tab.expect("#caption").to_contain_text(caption)
        tab.page.keyboard.press("ArrowRight" if step % 2 else "PageDown")
        tab.page.locator("h1" if step % 2 else "#caption").click()  # the keys work wherever the focus is
    assert tab.page.locator(".asked, .said, .budget, .call .title").all_inner_texts() == live
    tab.expect(".arguments").to_contain_text("[secret not saved]")

    tab.page.get_by_label("Step").fill("5")
    tab.button("Back").click()
    tab.expect(".outcome").to_have_text("Waiting for approval")
    tab.expect("#entries :is(.result, button)").to_have_count(0)
    tab.button("Close the replay").click()
    tab.expect(".approval").to_have_text("You allowed it once.")
    assert journal(log, "call") == calls


def test_a_saved_conversation_goes_on_in_another_tab_and_can_be_deleted(tab, open_tab, script, endpoint, app):
    script(reply(say("Noted.")), reply(say("Blue.")))
    tab.ask("Remember blue.")
    other = open_tab(app)
    other.button("Saved").click()
    other.button("Go on: Remember blue.").click()
    tab.expect(".divider").to_contain_text("goes on in another tab")
    other.expect(".budget").to_have_count(1)
    other.ask("Which colour?")
    other.expect(".said p").to_have_text(["Noted.", "Blue."])
    assert len(endpoint.requests[-1]["messages"]) == 3

    other.page.on("dialog", lambda dialog: dialog.accept())
    other.button("Saved").click()
    other.button("Delete: Remember blue.").click()
    other.expect("#conversations").not_to_contain_text("Remember blue.")
    other.button("Chat").click()
    other.ask("And now?")
    other.expect(".note").to_contain_text("not being saved")


def test_going_on_with_a_deleted_conversation_is_an_error_and_nothing_else(
    tab, open_tab, script, endpoint, app
):
    script(reply(say("Noted.")), reply(say("Red.")))
    tab.ask("Remember red.")
    other = open_tab(app)
    other.button("Saved").click()
    other.button("Go on: Remember red.").wait_for()
    tab.page.bring_to_front()
    tab.page.on("dialog", lambda dialog: dialog.accept())
    tab.button("Saved").click()
    tab.button("Delete: Remember red.").click()
    tab.expect("#conversations").not_to_contain_text("Remember red.")
    other.button("Go on: Remember red.").click()
    other.expect("#toast").to_contain_text("There is no saved conversation")
    tab.button("Chat").click()
    tab.ask("Which colour?")
    assert len(endpoint.requests[-1]["messages"]) == 3
    assert [each.page.locator(".divider").count() for each in (tab, other)] == [0, 0]


def test_escaped_marks_stay_in_an_answer(tab, script):
    script(reply(say(said := r"\*a\* and \`b\` in C:\*.log")))
    tab.ask("Go.")
    tab.expect(".said p").to_have_text(said)


def test_after_a_crash_a_request_is_finished_with_no_call_repeated(start, open_tab, script, log, tmp_path):
    first = start(SHELF_HOME=str(tmp_path))
    script(reply(use("free__stall", text="once"), use("guarded__echo", text="late")), reply(say("Done.")))
    tab = open_tab(first)
    tab.send("Go.")
    tab.expect(".exact").to_be_visible()
    wait_until(lambda: {"text": "once"} in journal(log, "arguments"))
    tab.page.close()
    first.process.kill()
    first.process.wait()

    tab = open_tab(start(SHELF_HOME=str(tmp_path)))
    tab.button("Saved").click()
    tab.button("Go on: Go.").click()
    tab.expect(".outcome").to_have_text(["outcome unknown", "not run"])
    tab.page.locator("#resume").click()
    tab.button("Allow once").click()
    tab.expect(".said").to_contain_text("Done.")
    tab.expect("#resume").to_be_hidden()
    tab.open_wire()
    tab.expect("pre.sent").to_contain_text("late")
    assert [journal(log, "arguments").count({"text": text}) for text in ("once", "late")] == [1, 1]

    tab.replay("Go.")
    captions = []
    for step in range(1, int(tab.page.get_by_label("Step").get_attribute("max")) + 1):
        tab.expect("#step-count").to_contain_text(f"Step {step} of")
        captions.append(tab.page.locator("#caption").inner_text())
        tab.page.keyboard.press("PageDown")
    story = " ".join(captions)
    assert re.search(r"The host stopped here.*The host takes up guarded__echo again", story), story
    assert story.count("asks for guarded__echo") == 1 and "does not see" not in story
    tab.expect(".call .badge").to_have_text(["free", "guarded"])


def test_with_saving_off_nothing_is_stored(start, open_tab, script):
    app = start("--no-save")
    tab = open_tab(app)
    script(reply(say("Done.")))
    tab.ask("Go.")
    tab.button("Saved").click()
    tab.expect("#saved").to_contain_text("switched off")
    assert not list(app.folder.rglob("*.sqlite3"))
