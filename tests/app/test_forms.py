"""What a form sends, and how a parameter's shape is written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf.app.calling import find_request, form_fields, read_arguments
from shelf.app.forms import MAX_SHAPE_CHARS, resource_as_tool, shapes_of
from shelf.app.masking import handle, outgoing
from shelf.errors import UsageError
from shelf.host.client.catalogue import read_tool
from shelf.host.client.repair import as_json
from shelf.host.merged import merge_tools
from shelf.host.secrets import Secrets
from shelf.text import visible

STRING, NULL = {"type": "string"}, {"type": "null"}
EITHER = {"anyOf": [STRING, {"type": "array", "items": STRING}]}
PLAIN = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
DATA = st.recursive(PLAIN, lambda part: st.lists(part) | st.dictionaries(st.text(), part), max_leaves=8)


def tool_with(properties, server="a", **more):
    return read_tool(server, {"name": "t", "inputSchema": {"properties": properties, **more}})


def sent(tool, typed):
    [entry] = merge_tools([tool])
    by_handle = {handle(name): text for name, text in typed.items()} if isinstance(typed, dict) else typed
    return read_arguments(entry, tool.server_id, by_handle)


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (EITHER, '["a","b"]', ["a", "b"]),
        (EITHER, "[draft] notes", "[draft] notes"),
        (EITHER, '{"a": 1}', '{"a": 1}'),
        (STRING, '["a"]', '["a"]'),
        ({"anyOf": [STRING, NULL]}, "null", "null"),
        ({"type": ["string", "number"]}, "1.10", "1.10"),
        ({"type": ["integer", "null"]}, "null", None),
        ({"type": "integer"}, str(10**40 + 1), 10**40 + 1),
        ({"type": "number"}, "1.50", 1.5),
        ({}, "words", "words"),
    ],
)
def test_a_field_is_read_by_its_schema(schema, text, value):
    assert repr(sent(tool_with({"x": schema}), {"x": text})) == repr({"x": value})


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"x": "[1,"}, "'x' takes JSON. Expecting value: line 1 column 4"),
        ({"x": "[9007199254740993.5]"}, "can't be sent exactly: it would become 9007199254740994.0"),
        ('{"x": 1e999}', "can't be sent exactly"),
        ('{"x": 1e-99999999999999999999}', "can't be sent exactly"),
        ('{"x": NaN}', "JSON has no NaN"),
        ('{"x": 1, "x": 2}', "'x' is given twice"),
        ("[]", "not a JSON object"),
        ("", "not valid JSON"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_what_would_be_sent_differently_is_refused(typed, problem):
    with pytest.raises(UsageError, match=problem):
        sent(tool_with({"x": {"type": "array"}}), typed)


@given(st.dictionaries(st.text(), DATA))
def test_any_arguments_can_be_sent_and_their_preview_reads_back_as_themselves(arguments):
    shown = outgoing(visible(as_json(arguments)), Secrets())
    assert repr(sent(tool_with({}), shown)) == repr(arguments)


DEFINITIONS = {
    "Colour": {"enum": ["red", 7]},
    "Tree": {"properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}}},
}


@pytest.mark.parametrize(
    ("schema", "shape"),
    [
        ({"anyOf": [{"$ref": "#/$defs/Colour"}, NULL]}, '"red" or 7 or null'),
        (EITHER, "string or [string, …]"),
        ({"type": "array", "prefixItems": [STRING, {"type": "integer"}]}, "[string, integer]"),
        ({"properties": {"a b": STRING, "c": {}}, "required": ["a b"]}, '{"a b": string, "c"?: any}'),
        ({"type": "object", "additionalProperties": STRING}, '{"…": string}'),
        ({"$ref": "#/$defs/Tree"}, '{"kids"?: [{"kids"?: array}, …]}'),
    ],
)
def test_a_shape_is_written_under_the_servers_own_names(schema, shape):
    assert shapes_of(tool_with({"$x": schema}, **{"$defs": DEFINITIONS})) == {"$x": shape}


def test_references_that_multiply_give_a_short_shape():
    wide = {"properties": {f"p{n}": {"$ref": "#/$defs/Wide"} for n in range(1_000)}}
    assert len(shapes_of(tool_with({"x": wide}, **{"$defs": {"Wide": wide}}))["x"]) == MAX_SHAPE_CHARS + 1


def test_a_shared_form_requires_only_what_every_twin_does():
    twins = [
        tool_with({"$a": STRING, "b": STRING, "c": STRING}, required=["$a", "b", "c"]),
        tool_with({"$a": STRING, "b": STRING}, "b", required=["$a"]),
    ]
    assert {field.name: field.required for field in form_fields(twins)} == {
        "$a": True,
        "b": False,
        "c": False,
    }


@pytest.mark.parametrize(
    ("template", "typed", "uri"),
    [
        ("notes://{topic}{?page}", {"topic": "a b/c"}, "notes://a%20b%2Fc"),
        ("file:///{+path}{?page}", {"path": "a/b", "page": "2"}, "file:///a/b?page=2"),
        ("file:///{path*}{?page}", {"path": "a b/c#?%20"}, "file:///a%20b/c%23%3F%2520"),
        ("tree://top{/path*}", {"path": "a/b"}, "tree://top/a/b"),
        ("odd://{never closed", {"uri": "odd://1"}, "odd://1"),
    ],
)
def test_a_template_is_filled_in_as_its_standard_says(template, typed, uri):
    resource = resource_as_tool("a", template, {"uriTemplate": template})
    assert sent(resource, typed) == {"uri": uri}
    with pytest.raises(UsageError, match="is required"):
        sent(resource, {})


@pytest.mark.anyio
@pytest.mark.parametrize(("kind", "arguments"), [("prompts", {"n": 1}), ("resources", {"url": "a://b"})])
async def test_a_prompt_or_a_read_takes_only_what_the_protocol_does(kind, arguments):
    with pytest.raises(UsageError):
        await find_request(None, kind, "name", None, arguments)
