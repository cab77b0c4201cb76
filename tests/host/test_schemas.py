import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for

from shelf import Rulebook, Tool
from shelf.host.client import schema_drafts
from shelf.host.client.repair import repair_schema
from shelf.host.schemas import follow, restore_names
from shelf.host.tool import Unusable
from shelf.practice.validation import check_tool

keywords = st.sampled_from(
    sorted(
        {
            *schema_drafts.CONSTRAINTS,
            *schema_drafts.ANNOTATIONS,
            *schema_drafts.IDENTIFIERS,
            "additionalItems",
            "nullable",
            "a b",
            "A",
        }
    )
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
    assert_acceptable(repaired)


def assert_acceptable(repaired):
    Draft202012Validator.check_schema(repaired, format_checker=None)
    check_tool({"name": "tool", "input_schema": repaired}, "tools.0")
    json.dumps(repaired, allow_nan=False)
    nodes = [repaired]
    for node in nodes:
        assert "$ref" not in node or follow(repaired, node["$ref"]) is not None
        nodes += [part for _, part in schema_drafts.subschemas(node) if isinstance(part, dict)]


DRAFT_4, DRAFT_6, DRAFT_7 = (f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 6, 7))
DRAFT_2019, DRAFT_2020 = (f"https://json-schema.org/draft/{n}/schema" for n in ("2019-09", "2020-12"))
NAMES = ["a", "b", "$c"]
PLAIN = [None, True, 0, 1, 1.0, 5, "a", "long"]


def make_value(random, depth=2):
    kind = random.choice(["plain", "list", "object"]) if depth else "plain"
    if kind == "list":
        return [make_value(random, depth - 1) for _ in range(random.randint(0, 3))]
    return make_object(random, depth - 1) if kind == "object" else random.choice(PLAIN)


def make_object(random, depth):
    return {name: make_value(random, depth) for name in random.sample(NAMES, random.randint(0, 3))}


def make_schema(random, draft, depth, references):
    """Well formed in its draft, with keywords from the others too, which that draft ignores."""

    def part():
        is_boolean = draft != DRAFT_4 and random.random() < 0.15
        return random.random() < 0.5 if is_boolean else make_schema(random, draft, depth - 1, references)

    def parts():
        return [part() for _ in range(random.randint(1, 3))]

    def names():
        return random.sample(NAMES, random.randint(1, 2))

    choices = [
        lambda: {"type": random.choice([*schema_drafts.TYPES, ["object", "array"]])},
        lambda: {"required": names()},
        lambda: {"enum": [make_value(random)]},
        lambda: {"const": make_value(random)},
        lambda: {"minimum": 1, "exclusiveMinimum": random.random() < 0.5 if draft == DRAFT_4 else 0},
        lambda: {"type": "string", "nullable": True},
        lambda: {"dependentRequired": {random.choice(NAMES): names()}},
        lambda: {"propertyNames": {"maxLength": 2}},
        lambda: {random.choice(["additionalProperties", "unevaluatedProperties", "unevaluatedItems"]): False},
        *[lambda: {"$ref": random.choice(references)}] * (2 if references else 0),
    ]
    if depth:
        choices += [
            *[lambda: {"properties": {name: part() for name in names()}}] * 4,
            *[lambda: {random.choice(["anyOf", "oneOf", "allOf"]): parts()}] * 4,
            lambda: {random.choice(["not", "items", "additionalProperties"]): part()},
            lambda: {"not": part()},
            lambda: {"if": part(), "then": part(), "else": part()},
            lambda: {"contains": part(), "maxContains": 1},
            lambda: {"prefixItems": parts()},
            lambda: {"items": part() if draft == DRAFT_2020 else parts(), "additionalItems": part()},
            lambda: {"patternProperties": {random.choice(["^\\$", "^[a-c]"]): part()}},
            lambda: {"dependencies": {random.choice(NAMES): random.choice([names, part])()}},
            lambda: {"dependentSchemas": {random.choice(NAMES): part()}},
        ]
    return {
        key: value for _ in range(random.randint(1, 2)) for key, value in random.choice(choices)().items()
    }


def make_root(random):
    draft = random.choice([DRAFT_4, DRAFT_6, DRAFT_7, DRAFT_2019, DRAFT_2020])
    section = "$defs" if draft in (DRAFT_2019, DRAFT_2020) else "definitions"
    anchor = {"$anchor": "n"} if section == "$defs" else {"id" if draft == DRAFT_4 else "$id": "#n"}
    inner = {"properties": {"$c": make_schema(random, draft, 1, [])}}
    definitions = {"A": make_schema(random, draft, 1, []) | anchor, "B": inner}
    root = make_schema(random, draft, 3, ["#n", f"#/{section}/A", f"#/{section}/B/properties/$c"])
    return root | {"$schema": draft, "type": "object", section: definitions}


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.randoms(use_true_random=True))
def test_whatever_was_valid_stays_valid(random):
    schema = make_root(random)
    repaired, renamed = repair_schema(schema)
    assert_acceptable(repaired)
    before, after = validator_for(schema)(schema), Draft202012Validator(repaired)
    stand_ins = {name: stand_in for stand_in, name in renamed.items()}
    for arguments in (make_object(random, 2) for _ in range(30)):
        if before.is_valid(arguments):
            assert after.is_valid(restore_names(arguments, stand_ins)), (schema, repaired, arguments)


def parameter(schema, draft=None, **root):
    """What one parameter's schema becomes."""
    repaired, _ = repair_schema({"properties": {"x": schema}} | root | ({"$schema": draft} if draft else {}))
    assert_acceptable(repaired)
    return repaired["properties"]["x"]


TEXT, NUMBER, NULL = {"type": "string"}, {"type": "number"}, {"type": "null"}


@pytest.mark.parametrize(
    ("draft", "old", "new"),
    [
        (
            DRAFT_7,
            {"oneOf": [{"items": [TEXT, NUMBER]}, {"items": [NUMBER], "additionalItems": False}]},
            {"oneOf": [{"prefixItems": [TEXT, NUMBER]}, {"prefixItems": [NUMBER], "items": False}]},
        ),
        (None, {"items": [TEXT]}, {"prefixItems": [TEXT]}),
        (
            DRAFT_7,
            {"dependencies": {"a": ["b"], "b": {"minProperties": 2}}},
            {"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"b": {"minProperties": 2}}},
        ),
        (
            DRAFT_4,
            {"minimum": 0, "exclusiveMinimum": True, "maximum": 9, "exclusiveMaximum": False},
            {"exclusiveMinimum": 0, "maximum": 9},
        ),
        (
            None,
            {"properties": {"a": TEXT | {"required": True}}},
            {"properties": {"a": TEXT}, "required": ["a"]},
        ),
        (None, TEXT | {"nullable": True, "title": "A"}, {"title": "A", "anyOf": [TEXT, NULL]}),
        (None, {"type": "STRING"}, TEXT),
        (None, False, {"not": {}}),
    ],
)
def test_an_older_form_is_translated(draft, old, new):
    assert parameter(old, draft) == new


@pytest.mark.parametrize(
    ("draft", "named", "reference"),
    [
        (DRAFT_4, {"id": "#size"}, "#size"),
        (DRAFT_7, {"$id": "sizes.json"}, "https://example.com/sizes.json"),
        (DRAFT_2019, {"$anchor": "size"}, "tool.json#size"),
    ],
)
def test_a_reference_by_name_becomes_a_path(draft, named, reference):
    root = {"$id": "https://example.com/tool.json", "definitions": {"a/b": NUMBER | named}}
    assert parameter({"$ref": reference}, draft, **root) == {"$ref": "#/definitions/a~1b"}


def test_a_path_inside_another_document_starts_from_that_document():
    inner = {"$id": "urn:inner", "properties": {"n": {"$ref": "#/$defs/N"}}, "$defs": {"N": NUMBER}}
    repaired, _ = repair_schema({"properties": {"x": inner}, "$defs": {"N": TEXT}})
    assert follow(repaired, repaired["properties"]["x"]["properties"]["n"]["$ref"]) == NUMBER


@pytest.mark.parametrize("keyword", ["$ref", "$recursiveRef"])
def test_a_reference_to_the_root_is_not_made_an_object_with_it(keyword):
    repaired, _ = repair_schema({"$schema": DRAFT_2019, "properties": {"next": {keyword: "#"}, "n": NUMBER}})
    assert Draft202012Validator(repaired).is_valid({"next": None})
    assert not Draft202012Validator(repaired).is_valid({"next": {"n": "one"}})


@pytest.mark.parametrize(
    "lost",
    [
        {"type": "str"},
        {"maximum": "5"},
        {"not": {"$ref": "other.json"}},
        {"if": {"type": "str"}, "then": False},
        {"patternProperties": 1, "additionalProperties": False},
    ],
)
def test_what_cannot_be_kept_goes_into_the_description(lost):
    assert parameter(lost | {"description": "A size."}) == {
        "description": f"A size. It should also fit {json.dumps(lost)}."
    }


def test_a_loosened_definition_does_not_tighten_what_refers_to_it():
    either = {"oneOf": [{"$ref": "#/$defs/Odd"}, NUMBER]}
    assert parameter(either, **{"$defs": {"Odd": {"type": "str"}}}) == {"anyOf": either["oneOf"]}


def test_a_plain_schema_needs_no_validator():
    code = "from shelf.host.client.repair import *; repair_schema({}); import sys; print(*sys.modules)"
    assert "jsonschema" not in subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")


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
    for arguments in ({"id": 1, "kind": "id"}, {"url": "x", "kind": "url", "id": "left free"}):
        Draft202012Validator(repaired).validate(arguments)


def test_a_union_says_what_each_branch_was_for():
    closed = {"required": ["kind"], "additionalProperties": False}
    circle = {"description": "Round.", "properties": {"kind": {"const": "o"}, "radius": NUMBER}} | closed
    square = {"title": "Square", "properties": {"kind": {"const": "x"}}, "maxProperties": 1} | closed
    repaired, _ = repair_schema({"description": "A shape.", "oneOf": [circle, square, NULL]})
    assert (repaired["properties"]["radius"], repaired["additionalProperties"]) == (NUMBER, False)
    assert repaired["description"] == (
        'A shape. Give kind as {"const": "o"} and optionally radius (Round.), '
        'or kind as {"const": "x"} (Square It should also fit {"maxProperties": 1}.).'
    )


def test_references_that_multiply_are_followed_only_so_far():
    chain = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 9} for n in range(50)}
    assert len(json.dumps(repair_schema({"$ref": "#/$defs/d0", "$defs": chain})[0])) < 100_000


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


def test_a_stand_in_never_takes_another_parameters_name():
    [stand_in] = repair_schema({"properties": {"$top": {}}})[1]
    with pytest.raises(Unusable, match="made for another"):
        repair_schema({"properties": {stand_in: {}, "$top": {}}})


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
        {"allOf": [{"properties": {"a": TEXT}}, {"properties": {"to": {"$ref": "#/allOf/0/properties/a"}}}]},
    ],
)
def test_a_reference_keeps_its_target_when_that_is_moved(schema):
    repaired, _ = repair_schema(schema)
    assert follow(repaired, repaired["properties"]["to"]["$ref"]) == TEXT


@pytest.mark.parametrize("count", [{"$ref": "#/$defs/Count"}, {"allOf": [{"$ref": "#/$defs/Count"}]}])
def test_a_rule_sees_a_default_behind_a_reference(count):
    schema = {"properties": {"count": count}, "$defs": {"Count": {"default": 50, "$ref": "#/$defs/Count"}}}
    rules = Rulebook([{"when": {"count": {">": 10}}, "then": "ask"}], "test")
    assert rules.decide(Tool("jar", "eat", input_schema=schema), {}).verdict == "ask"
