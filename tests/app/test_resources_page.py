"""Resources and prompts, in a browser: their twins, their completions, and attaching them to a message."""

import json

import pytest
from app.driver import MARKUP
from support.endpoint import failure, reply, say
from support.scripted import journal, offering

SECRET = "hush-12345"


@pytest.fixture(scope="module")
def app(start_app, endpoint, log):
    review = {"name": "review", "arguments": [{"name": "code", "required": True}, {"name": "password"}]}
    turns = [{"role": role, "content": {"type": "text", "text": "Hm."}} for role in ("user", "assistant")]
    servers = {
        "left": offering(
            {"excludeResources": ["docs://private"], "excludePrompts": ["secret"], "env": {"TOKEN": SECRET}},
            resources=["docs://readme", "docs://private", f"docs://{MARKUP}"],
            templates=["notes://{topic}", "files://{path*}", "odd://{a}{b}"],
            listings={
                "prompts/list": {"prompts": [review, {"name": "secret"}]},
                "completion/complete": {"completion": {"values": ["a b", MARKUP, SECRET]}},
            },
            label="left",
            journal=log,
        ),
        "right": offering(
            resources=["docs://readme"],
            prompts=["review"],
            listings={"prompts/get": {"messages": turns}},
            label="right",
            journal=log,
        ),
    }
    words = ("--model", "scripted", "--base-url", endpoint.url, "--log", str(log.with_name("decisions")))
    return start_app(*words, config={"mcpServers": servers})


def test_twin_resources_need_a_server_and_a_hidden_one_is_marked_and_refused(tab, log):
    tab.expect("#kinds [value=resources] span").to_have_text("6")
    tab.show_list("Resources")
    tab.expect(tab.tool("docs://readme").locator(".badge")).to_have_text(["left", "right"])
    tab.open_entry("docs://readme", "Resources")
    tab.button("Read").click()
    tab.expect("#hand-problem").to_contain_text("provided by multiple servers (left, right)")
    tab.field("server_id").select_option("right")
    tab.button("Read").click()
    tab.expect("dialog .result").to_have_text("right:docs://readme")
    tab.button("Close").click()

    for name, kind, verb in [("docs://private", "Resources", "Read"), ("secret", "Prompts", "Fill in")]:
        tab.open_entry(name, kind)
        tab.expect(tab.tool(name).locator(".badge")).to_have_text("left hidden")
        tab.button("Attach to the next message").click()
        tab.expect("#hand-problem").to_contain_text("is hidden on this shelf")
        tab.button(verb).click()
        tab.expect("#hand-problem").to_contain_text("is hidden on this shelf")
        tab.button("Close").click()
    assert "docs://private" not in journal(log, "resources/read")

    tab.open_entry(f"docs://{MARKUP}", "Resources")
    tab.expect("#shelf img, dialog img").to_have_count(0)


def test_a_prompt_and_a_template_offer_their_servers_completions_when_asked(tab, log):
    tab.open_entry("review", "Prompts", "left")
    tab.fill_in(code="a", password="known")
    tab.button("Suggest: code").click()
    tab.expect(".suggestions div button").to_have_text(["a b", MARKUP])
    [asked] = [each for each in journal(log.with_name("decisions"), "arguments") if "ref" in each]
    assert asked["argument"] == {"name": "code", "value": "a"}
    assert asked["context"] == {"arguments": {"password": "known"}}
    tab.button("Close").click()

    tab.open_entry("odd://{a}{b}", "Resources")  # the SDK can't read it, so it takes a whole URI
    tab.expect(".suggestions").to_have_count(0)
    tab.button("Close").click()

    tab.open_entry("notes://{topic}", "Resources")
    tab.button("Suggest: topic").click()
    tab.button("a b").click()
    tab.expect(tab.field("topic")).to_be_focused()
    tab.expect("#hand-preview").to_have_text('{"uri": "notes://a%20b"}')


def test_completions_come_into_view_on_a_phone(tab):
    tab.open_entry("review", "Prompts", "left")
    tab.resize(320, 560)
    with tab.holding_replies():
        tab.button("Suggest: password").click()
        tab.button("Suggest: password").evaluate("button => button.scrollIntoView(false)")
    tab.expect(tab.button(MARKUP)).to_be_in_viewport(ratio=0.99)


def test_a_blank_for_a_path_keeps_its_slashes(tab):
    tab.open_entry("files://{path*}", "Resources")
    tab.fill_in(path="my notes/a.txt")
    tab.button("Read").click()
    tab.expect("dialog .result").to_have_text("left:files://my%20notes/a.txt")


def test_an_attachment_can_be_removed_or_sent_alone_and_comes_back_if_its_request_fails(tab, script):
    for server in ("left", "right"):
        tab.open_entry("docs://readme", "Resources", server)
        tab.button("Attach to the next message").click()
        tab.expect("#message").to_be_focused()
    tab.button("Remove left::docs://readme").click()
    tab.expect("#attached code").to_have_text(["right::docs://readme"])
    script(failure(400, "Not today."), reply(say("Read.")))
    for left in (["right::docs://readme"], []):
        tab.ask(click="Send")
        tab.expect("#attached code").to_have_text(left)
    tab.expect(".asked").to_have_text(["Attached: right::docs://readme"] * 2)


def test_a_filled_template_and_a_prompt_go_with_the_next_message_alone(tab, script, endpoint):
    tab.open_entry("notes://{topic}", "Resources")
    tab.field("topic").fill("a b")
    tab.expect("#hand-preview").to_have_text('{"uri": "notes://a%20b"}')
    tab.button("Attach to the next message").click()
    tab.expect("#message").to_be_focused()

    tab.open_entry("review", "Prompts", "right")
    tab.button("Fill in").click()
    tab.expect("dialog .result").to_have_text("user: Hm. assistant: Hm.")
    tab.field("server_id").select_option("left")
    tab.field("code").fill("x = 1")
    tab.button("Attach to the next message").click()
    tab.expect("#message").to_be_focused()
    tab.expect(tab.page.locator(".arguments").last).to_contain_text('"arguments": {"code": "x = 1"}')

    script(reply(say("One.")), reply(say("Two.")))
    tab.ask("Go.")
    tab.ask("Again.")
    for request in endpoint.requests:
        sent = json.dumps(request["messages"])
        assert (sent.count("left:notes://a%20b"), sent.count("left:review"), sent.count("Hm.")) == (1, 1, 0)


def test_each_attachment_is_kept_and_the_model_is_told_its_server(tab, script, endpoint):
    for name, kind, server in [
        *[("review", "Prompts", "left")] * 2,
        *(("docs://readme", "Resources", server) for server in ("left", "right")),
    ]:
        tab.open_entry(name, kind, server)
        tab.button("Attach to the next message").click()
        tab.expect("#message").to_be_focused()
    titles = ["left::review", "left::review", "left::docs://readme", "right::docs://readme"]
    tab.expect("#attached code").to_have_text(titles)
    script(reply(say("Read.")))
    tab.ask("Twins.")
    sent = [block["text"] for message in endpoint.requests[0]["messages"][:4] for block in message["content"]]
    assert sent == [
        *["left:review"] * 2,
        *("[Attached: docs://readme from left]", "left:docs://readme"),
        *("[Attached: docs://readme from right]", "right:docs://readme"),
    ]
    tab.replay("Twins.")
    tab.expect(".attachment").to_contain_text(["from left"] * 3 + ["from right"])
