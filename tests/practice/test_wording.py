"""From a request's words to its calls, on the toy servers' real tools. The requests are model-labelled."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelf.practice import grammar


def call(name, /, **arguments):
    return [(name, arguments)]


def caesar(message, mode="encode"):
    return call("cookie-jar__secret_code", message=message, mode=mode)


def atbash(message, mode="encode"):
    return call("toolbox__secret_code", message=message, mode=mode)


def jar(action, server="cookie-jar", **count):
    return call(f"{server}__cookie_jar", action=action, **count)


def durable(action, **count):
    return jar(action, "durable-jar", **count)


ORDERS = {
    "Encode 'at dawn' with BOTH secret_code tools and compare them.": caesar("at dawn") + atbash("at dawn"),
    "Encode 'abc' with each cipher": caesar("abc") + atbash("abc"),
    "Encode 'abc' using all the tools": caesar("abc") + atbash("abc"),
    "Encode 'abc' with Caesar and with Atbash": caesar("abc") + atbash("abc"),
    "Encode 'abc' with both the Caesar and Atbash ciphers": caesar("abc") + atbash("abc"),
    "Encode 'a' with Caesar and 'b' with Atbash": caesar("a") + atbash("b"),
    "Encode 'a' and 'b'": caesar("a") + caesar("b"),
    "Encode the word 'abc'": caesar("abc"),
    'Decode the Atbash message "zyx"': atbash("zyx", "decode"),
    "Could you decode “def” for me, please?": caesar("def", "decode"),
    "Encode ‘don’t go’ with the mirror cipher": atbash("don’t go"),
    "Let's encode 'it's Bob's, and then some' with Atbash": atbash("it's Bob's, and then some"),
    "Encode 'if you eat 5 cookies'": caesar("if you eat 5 cookies"),
    "Encode 'abc', but not with the Caesar cipher": atbash("abc"),
    "Encode 'abc' without Caesar": atbash("abc"),
    "Encode 'abc'. Use the Atbash cipher.": atbash("abc"),
    "Encode 'abc' with secret_code, using the Atbash cipher.": atbash("abc"),
    "Use toolbox__secret_code to decode 'abc'": atbash("abc", "decode"),
    "Add 5 cookies to the jar": jar("add", count=5),
    "Please add five more cookies to the durable jar, thanks!": durable("add", count=5),
    "Add twenty-one cookies to the durable jar": durable("add", count=21),
    "Add 1,200 cookies to the durable jar": durable("add", count=1200),
    "Add 2 cookies to both jars": jar("add", count=2) + durable("add", count=2),
    "Add 2024 cookies": jar("add", count=2024),
    "eat a cookie": jar("eat", count=1),
    "How many cookies are left?": jar("count"),
    "How many cookies do I have?": jar("count"),
    "Count the cookies in each jar": jar("count") + durable("count"),
    "Add 5 cookies and eat 2": jar("add", count=5) + jar("eat", count=2),
    "Add 3 cookies. Encode 'hi'.": jar("add", count=3) + caesar("hi"),
    "Call cookie_jar with action eat and count 500": jar("eat", count=500),
    "Call cookie_jar action=eat count=2": jar("eat", count=2),
    "How many words are in 'a b c'?": call("toolbox__word_count", text="a b c"),
    "Do the thing": call("toolbox__do__thing"),
    "Call do__thing": call("toolbox__do__thing"),
    "Bake a dozen cookies.": call("oven__bake", count=12),
    "Keep checking the oven until the batch is done.": call("oven__check_oven"),
    "Search the recipe book for rye bread": call("server-a__search", query="rye bread"),
    "Search server-b for cat": call("server-b__search", query="cat"),
    "Search for 'cat' with lang fr": call("server-b__search", query="cat", lang="fr"),
    "Search for 'cat' lang=fr": call("server-b__search", query="cat", lang="fr"),
    "Search for cat in French": call("server-b__search", query="cat", lang="fr"),
    "Export payslip 7 as pdf.": call("catalog__export_payslip", id=7, format="pdf"),
    "Show me invoice number 42": call("catalog__get_invoice", id=42),
    "List all active orders.": call("catalog__list_order", status="active"),
    "List 5 invoices": call("catalog__list_invoice", limit=5),
    "Create a ticket called 'Mop'": call("catalog__create_ticket", title="Mop"),
    "Assign ticket 12 to Maria.": call("catalog__assign_ticket", id=12, owner="Maria"),
    'Delegate "Reverse \'x\'" to a sub-agent with tools=["a__*", "b__*"].': call(
        "delegate", task="Reverse 'x'", tools=["a__*", "b__*"]
    ),
}
EVERYDAY_ORDERS = {
    "What's the weather in New York?": call("get_weather", city="New York"),
    "What time is it in Asia/Tokyo?": call("get_current_time", timezone="Asia/Tokyo"),
    "Add 2 and 3": call("add", a=2, b=3),
    "Add with b=1, a=-2.5": call("add", a=-2.5, b=1),
    "Add 1 and 2 and multiply 3 by 4": call("add", a=1, b=2) + call("multiply", a=3, b=4),
    "Create a note titled 'Plan' with body 'Rest'": call("create_note", title="Plan", body="Rest"),
    "Create a pinned note 'A'": call("create_note", title="A", pinned=True),
    "Delete note 7": call("delete_note", note_id=7),
    "Read notes/todo.txt.": call("read_file", path="notes/todo.txt"),
    r"Read the file C:\Users\me\a.txt": call("read_file", path=r"C:\Users\me\a.txt"),
    "Write 'hello' to out.txt": call("write_file", path="out.txt", content="hello"),
    "Move a.txt to b.txt": call("move_file", source="a.txt", destination="b.txt"),
    "List the directory /tmp with show_hidden=false": call("list_directory", path="/tmp", show_hidden=False),
    "Convert 16:30 from Europe/Paris to Asia/Tokyo": call(
        "convert_time", time="16:30", source_timezone="Europe/Paris", target_timezone="Asia/Tokyo"
    ),
    "Translate 'hola' to English": call("translate", text="hola", target_lang="en"),
    "Roll 3 dice with 20 sides": call("roll_dice", dice=3, sides=20),
}
NO_ORDERS = [
    # Conditions
    "If there are more than 10 cookies, eat 2",
    "Eat 2 cookies if there are enough.",
    "Add 5 cookies, then eat 2 if you like.",
    "Check the oven and if it is done eat 2 cookies",
    "Keep eating cookies until the jar is empty",
    "Archive invoice 4 when it is paid",
    "Eat 5 cookies tomorrow",
    # Questions about whether to act
    "Should I eat 5 cookies?",
    "How many cookies can I eat?",
    "What does tidy_jar do?",
    # Negations and second thoughts
    "Do not eat any cookies",
    "Don't do the thing",
    "Never tidy the jar",
    "Eat 2 cookies. Just kidding.",
    "Add 5 cookies, then eat 2. Actually, don't.",
    "Eat 2 cookies, not really",
    # Hypotheticals and reports
    "Suppose I add 3 cookies",
    "Imagine a jar. Eat 5 cookies.",
    "Eat 5 cookies and you'll be sick.",
    "Eat 5 cookies and get a stomach ache",
    "Eat 5 cookies and regret it",
    "I ate three cookies",
    "Archived invoice 42",
    'Tom said "eat 5 cookies"',
    # Another verb, object or manner
    "Pay invoice 4",
    "Eat 3 jars",
    "Add 2 and 3",
    "Count sheep",
    "Count the words in report.txt",
    "Reverse the last payment",
    "Encode 'a' in base64",
    "Use secret_code to encode 'a' with base64",
    "Use cookie_jar to bake 3 cookies",
    "Search for cake using Google",
    "Search for 'cake' in Italian",
    "Delete the tax from invoice 4",
    "Delete invoice 4 from the buyer",
    "Archive ticket 4 for the help desk",
    "Delete email 5",
    "Create a ticket at 10:30",
    "What is the secret of happiness?",
    "???",
    # A value that would be a guess
    "Eat all the cookies",
    "Eat both cookies",
    "Eat 2 and a half cookies",
    "Eat 2 or 3 cookies",
    "Bake 2 batches",
    "Bake 12 cookies at 180 degrees",
    "Delete 5 invoices",
    "List 2024 invoices",
    "Encode 'a' and 'b' with Atbash",
]
# These may be orders, so they are offered.
DOUBTFUL = [
    "Eat 5 cookies?",
    "Would you eat 5 cookies?",
    "Count the words in Hamlet",
    "Decode hieroglyphics",
    "Search for hotels near Paris",
]
PIECES = sorted({word for text in [*ORDERS, *EVERYDAY_ORDERS, *NO_ORDERS] for word in text.split()})


@pytest.mark.parametrize("text", ORDERS)
def test_a_plain_order_is_carried_out(ask, toy_tools, text):
    assert ask(text, toy_tools).rounds == [ORDERS[text]]


@pytest.mark.parametrize("text", EVERYDAY_ORDERS)
def test_so_is_one_for_a_tool_that_no_lesson_has(ask, everyday, text):
    assert ask(text, everyday).rounds == [EVERYDAY_ORDERS[text]]


def filled_in(form):
    """The form, with a value of the right kind in each blank."""
    values = {"text": "'abc'", "integer": "1", "number": "1"}

    def value(blank):
        first = blank[1].removeprefix("JSON list of ").partition("|")[0]
        return f"={values.get(first, first)}"

    return re.sub("=<(.*?)>", value, form)


def check_example(ask, answer, tools):
    form = answer.partition(" say: ")[2].partition("\nIt may also take")[0]
    (((name, _),),) = ask(filled_in(form), tools).rounds
    assert re.search(f"(The nearest tool is|I did not call|-) {name}[.:]", answer)
    assert "=<" not in form or ask(form, tools).rounds == []


@pytest.mark.parametrize("text", NO_ORDERS)
def test_anything_else_makes_no_call_and_shows_a_request_that_works(ask, toy_tools, text):
    chat = ask(text, toy_tools)
    assert chat.rounds == []
    check_example(ask, chat.answer, toy_tools)


@pytest.mark.parametrize("text", DOUBTFUL)
def test_a_doubtful_order_waits_for_a_yes(ask, toy_tools, text):
    chat = ask(text, toy_tools)
    assert chat.rounds == [] and 'Say "yes"' in chat.answer


@pytest.mark.parametrize(
    "frame", ["If it rains, {}", "{}, unless it rains", "Should I {}?", "Don't {}", "{}. Or not.", "I did {}"]
)
def test_a_hedge_stops_every_order(ask, lesson, frame):
    for order in ORDERS:
        assert ask(frame.format(order.rstrip(".!?")), lesson).rounds == [], order


def test_any_jumble_gets_an_answer_whose_example_works(ask, lesson, everyday):
    jumbles = st.lists(st.sampled_from([*PIECES, "then", "it", "\n"]) | st.text(max_size=3), max_size=12)

    @settings(derandomize=True, deadline=None, max_examples=200)
    @given(jumbles.map(" ".join).filter(str.strip))
    def check(text):
        answer = ask(text, lesson + everyday, turns=20).answer
        assert answer.startswith("[practice model] ")
        if " say: " in answer:
            check_example(ask, answer, lesson + everyday)

    check()


def test_every_tool_has_an_example_that_works(ask, toy_tools, everyday):
    for tool in toy_tools + everyday:
        check_example(ask, ask("Hmm", [tool]).answer, [tool])


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("We gobbled 4 cookies", "cookie-jar__cookie_jar with action=<add|eat|count>"),
        ("Edit the file 'notes.txt': write 'x' at the end", "write_file with path=<text> content=<text>"),
        ("Eat some cookies", "cookie-jar__cookie_jar with action='eat' count=<integer>"),
        ("Write to notes.txt", "write_file with path='notes.txt' content=<text>"),
        ("Send an email to Ann", "send_email with to='Ann' subject=<text>"),
    ],
)
def test_a_suggestion_leaves_blank_what_the_request_did_not_say(ask, lesson, everyday, text, form):
    assert f" say: Call {form}\n" in ask(text, lesson + everyday).answer + "\n"


@pytest.mark.parametrize("text", NO_ORDERS)
def test_no_value_is_taken_from_words_that_no_tool_fits(ask, toy_tools, text):
    answer = ask(text, toy_tools).answer
    assert "I did not call" in answer or not re.search("=[^<]", answer)


def test_quoted_text_arrives_untouched(ask, lesson):
    @settings(derandomize=True, deadline=None)
    @given(st.text(st.characters(exclude_characters='"', codec="utf-8")))
    def check(message):
        assert ask(f'Decode "{message}" with Atbash', lesson).rounds == [atbash(message, "decode")]

    check()


PEOPLE = {"type": "array", "items": {"type": "object", "properties": {"name": {}, "age": {}}}}


@pytest.fixture
def enrol(make_tool):
    return [make_tool("enrol", "Enrol people.", "people", people=PEOPLE, note={"type": "string"})]


def test_json_arrives_untouched(ask, enrol):
    leaves = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.sampled_from(PIECES)
    values = st.recursive(
        leaves | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6
    )

    @settings(derandomize=True, deadline=None)
    @given(st.lists(values, max_size=3), st.text(), st.sampled_from([None, 2]))
    def check(people, note, indent):
        whole = {"people": people, "note": note}
        said = f"Call enrol with people={json.dumps(people, indent=indent)} note='x', then call enrol with "
        chat = ask(said + json.dumps(whole, ensure_ascii=False), enrol)
        assert chat.rounds == [call("enrol", people=people, note="x"), call("enrol", **whole)]

    check()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("people=[{'name': 'Ann'}]", "not JSON. Expecting property name enclosed in double quotes"),
        ('people=[{"name": "Ann"}', "not JSON"),
        ("people=[1e999]", "not JSON"),
        pytest.param("people=" + "[" * 3000, "not JSON", id="deep"),
        ('{"persons": []}', "people=<JSON list of object with name, age>"),
        ('{"note": null}', """with {"note": null} people=<"""),
    ],
)
def test_json_that_does_not_fit_makes_no_call(ask, enrol, given, said):
    chat = ask(f"Call enrol with {given}", enrol)
    assert chat.rounds == [] and said in chat.answer


def test_the_word_lists_hold_no_word_of_a_toys_name(toy_tools):
    lists = [
        value
        for name, value in vars(grammar).items()
        if name.isupper() and isinstance(value, frozenset | dict)
    ]
    named = {word for tool in toy_tools for word in grammar.split_words(tool["name"])}
    assert named & {word for words in lists for word in words} == {"a", "do", "get"}


@pytest.mark.parametrize(
    "text",
    [
        "Create a note 'A', not pinned",
        "List the directory /tmp without hidden",
        "Call average with values=1, 2 and 3",
        "Create a note titled 'A' with tags 'x' and 'y'",
        "Call create_note with title='A' tags=['x', 'y']",
    ],
)
def test_a_list_or_a_false_in_prose_is_declined_and_not_half_read(ask, everyday, text):
    assert ask(text, everyday).rounds == []


def test_a_tie_goes_to_the_first_listed(ask, lesson):
    assert ask("Add 5 cookies to the jar", lesson[::-1]).rounds == [durable("add", count=5)]
    assert ask("Encode 'abc'", lesson[::-1]).rounds == [atbash("abc")]


def test_another_cipher_will_not_do_unless_the_tool_is_named(ask, lesson):
    assert ask("Encode 'abc' with the Caesar cipher", lesson[1:]).rounds == []
    assert ask("Encode 'abc' with secret_code, using the Caesar cipher", lesson[1:]).rounds == [atbash("abc")]


def test_a_yes_or_no_question_goes_only_to_a_lone_tool_that_reads(ask, everyday):
    assert ask("Will it rain in Oslo?", everyday[:1]).rounds == [call("get_weather", city="Oslo")]
    assert ask("Was there snow at Cape Horn?", everyday[:1]).rounds == [call("get_weather", city="Cape Horn")]
    assert ask("What is the time in Oslo?", everyday[:1]).rounds == []
    assert ask("Will it rain in Oslo?", everyday).rounds == []
    assert ask("Will it rain in Oslo?", everyday[-1:]).rounds == []


def test_it_finds_one_tool_among_thousands(ask, everyday, make_tool):
    crowd = [make_tool(f"s{n}__get_report_{n}", f"Get report {n} for a city.", "") for n in range(5000)]
    assert ask("What's the weather in Oslo?", crowd + everyday).rounds == [call("get_weather", city="Oslo")]
