import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf.text import counted
from shelf.workbook.display import bar_chart, line_chart, shelf_table, source, table, timeline, trace

MARKUP = "<script>&\x1b[2J"


def test_a_table_has_every_key_and_a_stable_text_form():
    assert repr(table([{"a": 1}, {"a": 22, "b": {"y", "x"}}])) == "a   b\n1\n22  x, y"
    assert repr(table([])) == "(none)"


def test_the_shelf_marks_optional_arguments():
    schema = {"properties": {"message": {}, "mode": {}}, "required": ["message"]}
    shown = shelf_table([{"name": "a__b", "description": "Does b.", "input_schema": schema}])
    assert repr(shown).splitlines()[1] == "a__b  message, mode?  Does b."


def test_a_trace_ties_each_result_to_its_call():
    reply = [
        SimpleNamespace(type="thinking", thinking=""),
        SimpleNamespace(type="text", text="On it."),
        SimpleNamespace(type="tool_use", id="x", name="first", input={"word": "é"}),
        {"type": "tool_use", "id": "y", "name": "second", "input": {}},
    ]
    results = [
        {"type": "tool_result", "tool_use_id": "y", "content": "No.", "is_error": True},
        {"type": "tool_result", "tool_use_id": "x", "content": [{"type": "image"}]},
    ]
    turns = zip(["user", "assistant"] * 2, ["Go", reply, results, "Done."], strict=True)
    assert repr(trace({"role": role, "content": content} for role, content in turns)).splitlines()[1:] == [
        "1  question     Go",
        "2  remark       On it.",
        '3  call         first(word="é")',
        "4  call         second()",
        "5  error of 4   No.",
        "6  result of 3  [image]",
        "7  answer       Done.",
    ]


def test_source_is_the_real_source_in_a_fence_that_it_cannot_close(tmp_path):
    assert source(counted).rich.startswith("```python\ndef counted(")
    path = tmp_path / "a.py"
    path.write_bytes(b"\xef\xbb\xbf'''\r\n```\r\n'''\r\n")
    assert source(path).rich == "````python\n'''\n```\n'''\n````"


def test_timings_stay_out_of_the_text():
    quick, slow = (timeline([("a", 5, end, "up"), ("b", 5, 6, "failed")]) for end in (6, 9))
    assert repr(quick) == repr(slow) == "a: up\nb: failed"
    assert quick.rich != slow.rich and quick.timed


def test_a_charts_text_holds_its_numbers():
    assert repr(bar_chart({"a": 0.5}, intervals={"a": (0.3, 0.7)}, format="{:.0%}")) == "a: 50% (30% to 70%)"
    assert repr(bar_chart({"a": 1_234_567})) == "a: 1,234,567"
    assert repr(line_chart({"a": {2: 4000, 1: 3}})) == "a: 3 at 1; 4,000 at 2"


@pytest.mark.parametrize(
    "shown",
    [
        table([{MARKUP: MARKUP}], code=[MARKUP]),
        trace([{"role": "user", "content": MARKUP}]),
        timeline([(MARKUP, 0, 1, MARKUP)], title=MARKUP),
        bar_chart({MARKUP: 1}, title=MARKUP),
        line_chart({MARKUP: {1: 1}}, title=MARKUP, x_label=MARKUP, y_label=MARKUP),
    ],
    ids=["table", "trace", "timeline", "bars", "lines"],
)
def test_text_stays_text(shown):
    assert ElementTree.fromstring(shown.rich).find(".//{*}script") is None
    assert "<script>" not in shown.rich and "&lt;script&gt;&amp;" in shown.rich
    assert "\x1b" not in shown.rich + repr(shown)


@given(st.dictionaries(st.text(), st.floats(-1e12, 1e12), max_size=5))
def test_any_values_are_drawn_inside_the_picture(values):
    for shown in (bar_chart(values), line_chart({"line": dict(enumerate(values.values()))})):
        svg = ElementTree.fromstring(shown.rich)
        for line in svg.iterfind("{*}polyline"):
            for point in line.get("points").split():
                x, y = map(float, point.split(","))
                assert 0 <= x <= float(svg.get("width")) and 0 <= y <= float(svg.get("height"))


def test_a_timeline_keeps_its_labels_inside_a_picture_that_suits_a_phone():
    svg = ElementTree.fromstring(timeline([("a-server-" * 9, 0, 2000, "cancelled")], title="Long " * 30).rich)
    width = float(svg.get("width"))
    assert width <= 440 and svg.get("viewBox")  # so a page can shrink it, and it can still be read
    for text in svg.iterfind(".//{*}text"):
        length = 7 * len(text.text)
        left = float(text.get("x")) - length * {"start": 0, "middle": 0.5}[text.get("text-anchor")]
        assert 0 <= left <= width - length


def test_displays_import_no_sdk():
    code = "import sys, shelf.workbook.display; print({'mcp', 'fastmcp', 'anthropic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
