RENAMED = {"f-1a": "$f"}


def test_a_key_is_put_back(call):
    call({"f-1a": "x", "top": 3}, RENAMED).gives(
        {"$f": "x", "top": 3}, "Rename the stand-ins; keep the rest."
    )
    call({"top": None}, {}).gives({"top": None}, "With nothing renamed, nothing changes.")


def test_inside_a_dict(call):
    call({"f-1a": {"f-1a": 1}}, RENAMED).gives({"$f": {"$f": 1}}, "Objects nest. Restore each value too.")


def test_inside_a_list(call):
    call({"any": [[{"f-1a": 1}], 2]}, RENAMED).gives(
        {"any": [[{"$f": 1}], 2]}, "A list can hold objects too."
    )


def test_values_are_not_names(call):
    call({"q": "f-1a", "r": ["f-1a"]}, RENAMED).gives(
        {"q": "f-1a", "r": ["f-1a"]},
        "Only keys were renamed. A value that looks like one is the user's data.",
    )


def test_the_original_is_left_alone(call):
    given = {"f-1a": [{"f-1a": 1}]}
    call(given, RENAMED).left("its argument as", given).gives(
        {"f-1a": [{"f-1a": 1}]},
        "That dict is part of the model's reply, which goes back unchanged. Build a copy.",
    )
