import pytest

from shelf.agent.forms import WrongType, fields_of
from shelf.host.client.repair import repair_schema

COLOUR = {"$ref": "#/$defs/Colour"}
DEFINITIONS = {
    "Colour": {"type": "string", "enum": ["red", "7"], "default": "red"},
    "Loop": {"anyOf": [{"$ref": "#/$defs/Loop"}, {"type": "integer"}]},
}


def field_for(schema):
    form = {"properties": {"$x": schema}, "required": ["$x"], "$defs": DEFINITIONS}
    [field] = fields_of(*repair_schema(form))
    return field


@pytest.mark.parametrize("schema", [COLOUR, {"allOf": [COLOUR]}, {"anyOf": [COLOUR, {"type": "null"}]}])
def test_an_enum_behind_a_reference_shows_its_choices(schema):
    field = field_for(schema)
    assert (field.control, field.hint, field.parse("7")) == ("choice", "red/7", "7")
    with pytest.raises(WrongType, match=r"'\$x' takes red/7"):
        field.parse("blue")
    assert field.problem({"$x": "blue"}) and not field.problem({"$x": "red"})


@pytest.mark.parametrize(
    ("schema", "typed", "value"),
    [
        ({"type": ["string", "null"]}, "007", "007"),
        ({"anyOf": [{"type": "string"}, {}]}, "7", "7"),
        ({}, "NaN", "NaN"),
        ({"type": "integer"}, "180.0", 180),
        ({"type": "integer"}, "1e23", 10**23),
        ({"type": "number"}, "180.0", 180.0),
        ({"type": ["string", "array"]}, '["a"]', ["a"]),
        ({"type": "string"}, '["a"]', '["a"]'),
        ({"type": "boolean"}, "Y", True),
        ({"type": "boolean"}, "false", False),
        ({"type": "array", "items": COLOUR}, '["red"]', ["red"]),
        ({"$ref": "#/$defs/Loop"}, "7", 7),
        ({}, "[1]", [1]),
        ({}, "words", "words"),
    ],
)
def test_typed_text_takes_the_type_that_the_schema_asks_for(schema, typed, value):
    assert repr(field_for(schema).parse(typed)) == repr(value)


def test_a_required_field_can_be_left_empty_only_if_it_has_a_default():
    assert (field_for(COLOUR).problem({}), field_for(COLOUR).default) == (None, {"$x": "red"})
    assert field_for({}).problem({}) == "'$x' is required."


def test_a_pattern_is_left_to_the_server_and_the_rest_is_checked():
    field = field_for({"pattern": r"\p{L}", "maxLength": 2})
    assert field.problem({"$x": "ab"}) is None
    assert "too long" in field.problem({"$x": "abc"})
