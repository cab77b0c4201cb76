import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from shelf.host.client import repair as schemas
from shelf.host.client.repair import repair_schema
from shelf.host.rulebook import Rulebook
from shelf.host.schemas import restore_names
from shelf.host.tool import Tool, Unusable
from shelf.practice.rules import check_tool

keywords = st.sampled_from(
    sorted({*schemas.WELL_FORMED, *schemas.HOLDS_ONE, "a b", "A"})
    + ["properties", "anyOf", "allOf", "oneOf", "$ref", "$defs", "required", "type"] * 6
)
atoms = st.sampled_from(
    [None, True, 0, -1, 1.5, "", "string", "object", "a b", "#", "#/$defs/A", "#/anyOf/0"]
)
junk = st.recursive(
    atoms, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keywords, inner, max_size=4)
)


@settings(max_examples=300)
@given(st.dictionaries(keywords, junk, max_size=5))
def test_whatever_is_listed_is_either_set_aside_or_acceptable(schema):
    try:
        repaired, _ = repair_schema(schema)
    except Unusable:
        return
    Draft202012Validator.check_schema(repaired, format_checker=None)
    check_tool({"name": "tool", "input_schema": repaired}, "tools.0")


def test_a_good_schema_is_left_as_it_is():
    point = {"type": "object", "properties": {"type": {"enum": [1]}, "required": {"type": "boolean"}}}
    schema = {
        "type": "object",
        "properties": {"at": {"anyOf": [{"$ref": "#/$defs/Point"}, {"type": "null"}], "default": None}},
        "required": ["at"],
        "additionalProperties": False,
        "$defs": {"Point": point},
    }
    assert repair_schema(schema) == (schema, {})


@pytest.mark.parametrize(
    "schema", [None, {}, {"type": ["object", "null"]}, {"type": "OBJECT", "required": None}]
)
def test_a_tool_without_arguments_gets_an_object_schema(schema):
    assert repair_schema(schema)[0] == {"type": "object"}


@pytest.mark.parametrize("schema", ["none", [], {"type": "string"}])
def test_arguments_that_are_not_an_object_have_no_repair(schema):
    with pytest.raises(Unusable, match="object"):
        repair_schema(schema)


def test_a_union_accepts_what_any_branch_did():
    by_id = {"properties": {"id": {"type": "integer"}, "kind": {"const": "id"}}, "required": ["id", "kind"]}
    by_url = {"properties": {"url": {}, "kind": {"const": "url"}}, "required": ["url", "kind"]}
    repaired, _ = repair_schema({"oneOf": [by_id, {"$ref": "#/$defs/Url"}], "$defs": {"Url": by_url}})
    assert repaired["required"] == ["kind"]
    assert list(repaired["properties"]) == ["id", "kind", "url"]
    for arguments in ({"id": 1, "kind": "id"}, {"url": "x", "kind": "url"}):
        Draft202012Validator(repaired).validate(arguments)


def test_a_choice_between_required_arguments_is_put_into_words():
    repaired, _ = repair_schema({"anyOf": [{"required": ["id"]}, {"required": ["owner", "repo"]}]})
    assert repaired["description"] == "Give id, or owner and repo."


def test_a_reference_at_the_top_is_inlined_even_when_it_is_circular():
    node = {"properties": {"x": {}}, "required": ["x"], "allOf": [{"$ref": "#/$defs/Node"}]}
    repaired, _ = repair_schema({"$ref": "#/$defs/Node", "$defs": {"Node": node}})
    assert (repaired["properties"], repaired["required"]) == ({"x": {}}, ["x"])


def test_a_renamed_parameter_reaches_the_server_under_its_own_name():
    schema = {
        "properties": {"$top": {}, "rows": {"items": {"properties": {"a b": {}}}}},
        "required": ["$top"],
    }
    repaired, renamed = repair_schema(schema)
    top, _ = repaired["properties"]
    [inner] = repaired["properties"]["rows"]["items"]["properties"]
    assert repaired["required"] == [top]
    assert restore_names({top: 1, "rows": [{inner: 2}]}, renamed) == {"$top": 1, "rows": [{"a b": 2}]}


def test_limits():
    deep = {}
    for _ in range(40):
        deep = {"properties": {"x": deep}}
    with pytest.raises(Unusable, match="nested more than 32"):
        repair_schema(deep)
    with pytest.raises(Unusable, match="more than 5,000 parts"):
        repair_schema({"properties": {f"p{n}": {} for n in range(6000)}})


def test_a_number_that_json_cannot_hold_is_dropped():
    endless = float("inf")
    number = {"type": "number", "maximum": endless, "default": float("nan"), "examples": [{"at": -endless}]}
    assert repair_schema({"properties": {"n": number}})[0]["properties"] == {"n": {"type": "number"}}


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a b": {"type": "string"}, "to": {"$ref": "#/properties/a b"}}},
        {"anyOf": [{"properties": {"a": {}}}, {"properties": {"to": {"$ref": "#/anyOf/0/properties/a"}}}]},
    ],
)
def test_a_repair_leaves_no_reference_to_nowhere(schema):
    assert repair_schema(schema)[0]["properties"]["to"] == {}


@pytest.mark.parametrize("count", [{"$ref": "#/$defs/Count"}, {"allOf": [{"$ref": "#/$defs/Count"}]}])
def test_a_rule_sees_a_default_behind_a_reference(count):
    schema = {"properties": {"count": count}, "$defs": {"Count": {"default": 50, "$ref": "#/$defs/Count"}}}
    rules = Rulebook([{"when": {"count": {">": 10}}, "then": "ask"}], "test")
    assert rules.decide(Tool("jar", "eat", input_schema=schema), {}).verdict == "ask"
