"""A tool's dialog, in a browser: its form, and what is sent."""

import json
from enum import Enum

import pytest
from app.driver import LAPTOP, tool
from pydantic import BaseModel
from support.scripted import journal, scripted
from support.waiting import PATIENCE

from shelf.host.secrets import MASK

SECRET = "hush-12345"


class Speed(Enum):
    SLOW = 1
    FAST = 2


class Mix(BaseModel):
    speed: Speed
    then: Speed | None = None


def several(*values):
    return {"type": "array", "items": {"enum": list(values)}}


@pytest.fixture(scope="module")
def app(start_app, log):
    left = [
        tool("tag", tags=several("a", "b", "c"), size={"enum": ["s", "m"]}, note="string"),
        tool("loose", **{"$paths": {"type": ["string", "array"]}}, n={"type": "integer"}),
        tool("tall", **{f"field_{n}": "string" for n in range(12)}),
        tool("search", required=["query"], query="string", limit="integer"),
        {"name": "mix", "inputSchema": Mix.model_json_schema()},  # as Python's SDK writes it, with $ref
        tool("write", content="string", times="integer", dry="boolean", tags=several("a", "b")),
        *("commit", "stall"),
    ]
    right = [
        tool("tag", tags=several("a", "b"), size="string"),
        tool("search", query="string", limit="string", lang="string"),
    ]
    servers = {
        "left": scripted({"env": {"TOKEN": SECRET}}, label="left", tools=left, journal=log),
        "right": scripted(label="right", tools=right, journal=log),
    }
    return start_app(config={"mcpServers": servers}, grace=PATIENCE)


def call_as_previewed(tab, arguments):
    tab.expect("#hand-preview").to_have_text(json.dumps(arguments))
    tab.button("Call").click()
    tab.expect("dialog .result").to_contain_text(f"({json.dumps(arguments)})")


def slow_double_click(tab, control, meanwhile):
    """Its second click comes after the first has had its whole effect."""
    control.click()
    meanwhile()
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)


def test_a_shared_name_shows_who_takes_which_parameter_and_types_its_form(tab):
    tab.open_entry("search")
    rows = tab.page.locator("dialog tbody tr")
    tab.expect(rows.nth(0).locator("td")).to_have_text(["string required", "string optional"])
    tab.expect(rows.nth(1)).to_contain_text("limit types differ")
    tab.expect(rows.nth(2).locator("td")).to_have_text(["not taken", "string optional"])

    tab.field("server_id").select_option("left")
    tab.field("limit").fill("many")
    tab.button("Call").click()
    tab.expect("#hand-problem").to_have_text("'limit' takes a number.")
    tab.field("limit").fill("9007199254740993")
    tab.button("Call").click()
    tab.expect("dialog .result").to_have_text('left.search({"limit": 9007199254740993})')
    tab.field("server_id").select_option("right")
    tab.button("Call").click()
    tab.expect("dialog .result").to_have_text('right.search({"limit": "9007199254740993"})')


def test_no_control_acts_twice(tab, log):
    state = tab.server("right").locator(".state")
    slow_double_click(tab, tab.button("Stop right"), tab.button("Start right").wait_for)
    tab.switch("Search mode").dblclick()
    tab.expect("#cost").to_contain_text("Search mode starts with")
    tab.expect(state).to_have_text("stopped")
    tab.start("right")

    tab.open_entry("commit")
    slow_double_click(tab, tab.button("Call"), tab.page.locator("dialog .result").wait_for)
    tab.field("text").fill("held")
    tab.button("Call").focus()
    tab.page.keyboard.down("Enter")
    tab.expect("dialog .result").to_contain_text("held")
    tab.page.keyboard.down("Enter")  # a repeat, since it was never let go
    tab.page.keyboard.up("Enter")
    tab.button("Close").click()

    tab.open_entry("stall")
    tab.button("Call").press_sequentially("\n\n")
    tab.expect("dialog .call").to_have_attribute("data-state", "running")
    tab.in_dialog("Stop").click()
    tab.expect("dialog .result").to_contain_text("interrupted")
    tab.expect(".call").to_have_count(3)
    assert journal(log, "call").count("commit") == 2


def test_a_result_comes_into_view_under_the_tools_name(tab):
    tab.resize(*LAPTOP)
    tab.open_entry("tall")
    tab.button("Call").dispatch_event("click")  # without scrolling to it
    tab.expect("dialog .result").to_be_in_viewport(ratio=0.99)
    tab.expect("#tool-name").to_be_in_viewport()
    tab.expect(tab.in_dialog("Stop")).to_be_hidden()


def test_what_was_entered_outlasts_a_change_of_server(tab):
    tab.open_entry("tag")
    for choice in "ac":
        tab.page.get_by_role("checkbox", name=choice, exact=True).check()
    tab.field("size").select_option("m")
    tab.field("note").fill("hi")
    tab.field("server_id").select_option("right")
    tab.expect("#hand-left").to_contain_text("no place for tags = c; note")
    call_as_previewed(tab, {"tags": ["a"], "size": "m"})
    tab.field("server_id").select_option("left")
    tab.expect("#hand-left").to_be_empty()
    call_as_previewed(tab, {"tags": ["a", "c"], "size": "m", "note": "hi"})


def test_a_reload_keeps_an_open_form_and_nothing_of_it_is_stored(tab):
    tab.open_entry("tag", server="left")
    tab.page.get_by_role("checkbox", name="b", exact=True).check()
    tab.field("size").select_option("m")
    tab.fill_in(note="password=hunter22")
    tab.expect("#hand-preview").to_contain_text("hunter22")
    tab.reload()
    call_as_previewed(tab, {"tags": ["b"], "size": "m", "note": "password=hunter22"})
    assert "hunter22" not in tab.page.evaluate("JSON.stringify([sessionStorage, localStorage])")

    tab.fill_in(note=SECRET)  # it would come back masked, and be sent so
    tab.expect("#hand-secret").to_be_visible()
    tab.expect("#hand-preview").to_contain_text(f'"note": "{MASK}"')
    tab.reload()
    tab.expect("#hand-problem").to_contain_text("held a secret")
    tab.expect("#hand-preview").to_have_text('{"tags": ["b"], "size": "m"}')

    tab.button("Edit as JSON").click()
    tab.page.get_by_label("What is sent").fill('{"half": ')
    tab.reload()
    tab.expect("#hand-json").to_have_value('{"half": ')
    tab.button("Close").click()
    tab.expect(tab.tool("tag")).to_be_focused()
    tab.reload()
    tab.show_list("Prompts")  # by its reply, a kept form would have opened
    tab.expect("#tool").to_be_hidden()


def test_a_python_enum_is_a_choice_of_its_values(tab):
    tab.open_entry("mix")
    tab.expect(".shape").to_have_text(["1 or 2", "1 or 2 or null"])
    tab.expect(tab.field("speed").locator("option")).to_have_text(["not given", "1", "2"])
    tab.field("speed").select_option("2")
    tab.field("then").select_option("1")
    call_as_previewed(tab, {"speed": 2, "then": 1})


def test_any_arguments_reach_the_server_exactly(tab, log):
    tab.open_entry("loose")
    tab.field("$paths").fill('["a","b"]')
    tab.field("n").fill(str(2**70 + 1))
    call_as_previewed(tab, {"$paths": ["a", "b"], "n": 2**70 + 1})

    tab.button("Edit as JSON").click()
    editor = tab.page.get_by_label("What is sent")
    tab.expect(editor).to_have_value(json.dumps({"$paths": ["a", "b"], "n": 2**70 + 1}))
    editor.fill('{"n": ')
    tab.button("Call").click()
    tab.expect("#hand-problem").to_contain_text("not valid JSON")
    arguments = {"$paths": "", "n": None, "unlisted": {"deep": [None, -(2**64) - 1, 0.1]}}
    editor.fill(json.dumps(arguments))
    tab.button("Back to the fields").click()
    tab.expect("#hand-problem").to_contain_text("can't hold '$paths', 'unlisted'")
    tab.expect(editor).to_be_visible()
    tab.button("Call").click()
    tab.expect("dialog .result").to_contain_text("unlisted")
    assert journal(log, "arguments")[-1] == arguments


def test_enter_in_a_field_never_calls(tab):
    tab.open_entry("write")
    tab.field("content").press_sequentially("one\ntwo")
    tab.field("times").press_sequentially("2\n")
    tab.page.get_by_role("checkbox", name="a", exact=True).press("Enter")
    call_as_previewed(tab, {"content": "one\ntwo", "times": 2})
    tab.expect(".call").to_have_count(1)


def test_what_is_entered_as_json_goes_into_the_fields(tab):
    tab.open_entry("write")
    tab.fill_in(content="old", times=1)
    tab.button("Edit as JSON").click()
    tab.expect("#hand-json").to_have_value('{"content": "old", "times": 1}')
    arguments = {"content": "one\ntwo", "dry": True, "tags": ["a", "b"]}
    tab.page.locator("#hand-json").fill(json.dumps(arguments))
    tab.button("Back to the fields").click()
    tab.expect(tab.field("content")).to_have_value("one\ntwo")
    call_as_previewed(tab, arguments)


def test_a_look_at_the_json_loses_neither_a_secret_nor_half_typed_text(tab):
    tab.open_entry("write")
    for name, text in [("content", SECRET), ("times", "many")]:
        tab.field(name).fill(text)
        tab.button("Edit as JSON").click()
        tab.button("Back to the fields").click()
        tab.expect("#hand-json").to_be_hidden()
        tab.expect(tab.field(name)).to_have_value(text)


def test_a_reload_during_a_call_keeps_its_card_in_the_dialog(tab):
    tab.open_entry("stall")
    tab.button("Call").click()
    tab.expect("dialog .call").to_have_attribute("data-state", "running")
    tab.reload()
    tab.expect("dialog .call").to_have_attribute("data-state", "running")
    tab.expect("#hand-call").to_have_attribute("aria-disabled", "true")
    tab.in_dialog("Stop").click()
    tab.expect("dialog .result").to_contain_text("may have run")
    tab.reload()
    tab.expect("dialog .result").to_contain_text("may have run")
    tab.expect("#hand-call").to_be_enabled()
