def test_it_has_the_three_keys(call):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    start = {"name": "add", "description": "Add numbers."}
    call("add", "Add numbers.", dict(schema)).gives(
        start | {"input_schema": schema},
        "Pass all three on unchanged, under exactly these keys.",
        (start | {"inputSchema": schema}, "inputSchema is MCP's spelling. The API's is input_schema."),
    )


def test_a_missing_description(call):
    rest = {"name": "add", "input_schema": {"type": "object"}}
    call("add", None, {"type": "object"}).gives(
        rest | {"description": ""},
        'With no description, send "".',
        (rest | {"description": None}, "None is sent as null, and the API takes only a string there."),
        (rest | {"description": "None"}, 'str(None) is "None", which a model would read as the description.'),
    )
