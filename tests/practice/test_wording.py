"""From a request's words to the calls of the first reply."""

import pytest
from hypothesis import given
from hypothesis import strategies as st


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


LESSON_CASES = {
    "Encode 'at dawn' with BOTH secret_code tools and compare them.": caesar("at dawn") + atbash("at dawn"),
    "Encode 'abc' with each cipher": caesar("abc") + atbash("abc"),
    "Encode 'abc' using all the secret code tools": caesar("abc") + atbash("abc"),
    "Encode 'abc' with Caesar and with Atbash": caesar("abc") + atbash("abc"),
    "Encode 'abc' with both the Caesar and Atbash ciphers": caesar("abc") + atbash("abc"),
    "Encode 'a' with Caesar and decode 'b' with Atbash": caesar("a") + atbash("b", "decode"),
    "Encode 'abc' with the two secret_code tools": caesar("abc") + atbash("abc"),
    "Compare the Caesar and Atbash encodings of 'abc'": caesar("abc") + atbash("abc"),
    "Take 'abc' and encode it with Atbash": atbash("abc"),
    "Encode the word hello": caesar("hello"),
    "Find a recipe for soup": call("server-a__search", query="soup"),
    "Encode 'a' and 'b'": caesar("a") + caesar("b"),
    "Encode 'abc'": caesar("abc"),
    'Decode "zyx" with Atbash': atbash("zyx", "decode"),
    "Could you decrypt “def” for me, please?": caesar("def", "decode"),
    "Encode ‘don’t go’ with the mirror cipher": atbash("don’t go"),
    "Let's encode 'it's Bob's, and then some' with Atbash": atbash("it's Bob's, and then some"),
    "Encode 'eat 5 cookies'": caesar("eat 5 cookies"),
    "Encode 'abc', but not with the Caesar cipher": atbash("abc"),
    "Encode 'abc'. Don't use Caesar.": atbash("abc"),
    "Encode 'abc' with Atbash instead of Caesar": atbash("abc"),
    "Using the Atbash cipher, encode 'abc'.": atbash("abc"),
    "Encode 'abc'. Use the Atbash cipher.": atbash("abc"),
    "Use the toolbox to encode 'abc'": atbash("abc"),
    "Use toolbox__secret_code to decode 'abc'": atbash("abc", "decode"),
    "Use the `secret_code` tool to decode 'abc'": caesar("abc", "decode"),
    "Encode meet me at dawn with the Atbash cipher": atbash("meet me at dawn"),
    "Encode the secret plan": caesar("the secret plan"),
    "Encode this with Atbash: hello there": atbash("hello there"),
    "Encode 12345": caesar("12345"),
    "What is 'abc' in Atbash?": call("toolbox__secret_code", message="abc"),
    "Add 5 cookies to the jar": jar("add", count=5),
    "Add 5 cookies to the jar that remembers": durable("add", count=5),
    "Put a dozen cookies in the persistent jar": durable("add", count=12),
    "Add twenty-one cookies to the jar that doesn't forget": durable("add", count=21),
    "Add 1,200 cookies to the one that survives a restart": durable("add", count=1200),
    "Add 2 cookies to both jars": jar("add", count=2) + durable("add", count=2),
    "I ate three cookies": jar("eat", count=3),
    "I baked 6 cookies. Put them in the jar.": jar("add", count=6),
    "Take 2 cookies out of the jar": jar("eat", count=2),
    "Eat a cookie": jar("eat"),
    "How many cookies are left?": jar("count"),
    "How many cookies do I have?": jar("count"),
    "What's in the cookie jar?": jar("count"),
    "Count the cookies in each jar": jar("count") + durable("count"),
    "Don't eat any cookies, just count them": jar("count"),
    "Add 5 cookies and eat 2": jar("add", count=5) + jar("eat", count=2),
    "Add 3 cookies and encode 'hi'": jar("add", count=3) + caesar("hi"),
    "Call cookie_jar with action eat and count 500": jar("eat", count=500),
    "cookie_jar action=eat count=2": jar("eat", count=2),
    'Call cookie_jar with {"action": "eat", "count": 2}': jar("eat", count=2),
    "How many words are in 'a b c'?": call("toolbox__word_count", text="a b c"),
    "Do the thing": call("toolbox__do__thing"),
    "Call do__thing": call("toolbox__do__thing"),
    "Search for cookies": call("server-a__search", query="cookies"),
    "Search for salt and pepper": call("server-a__search", query="salt and pepper"),
    "Search server-b for cat": call("server-b__search", query="cat"),
    "Search for 'cat' with lang fr": call("server-b__search", query="cat", lang="fr"),
    "Search for cat in French": call("server-b__search", query="cat", lang="fr"),
    "Look up cat in the dictionary": call("server-b__search", query="cat"),
    "Search both servers for tea": call("server-a__search", query="tea")
    + call("server-b__search", query="tea"),
    "Delegate \"Encode 'abc' with the Caesar cipher\" to a sub-agent with tools 'cookie-jar__*'": call(
        "delegate", task="Encode 'abc' with the Caesar cipher", tools=["cookie-jar__*"]
    ),
    "Delegate 'Count the cookies' with tools 'a__*' and 'toolbox__secret_code'": call(
        "delegate", task="Count the cookies", tools=["a__*", "toolbox__secret_code"]
    ),
}

EVERYDAY_CASES = {
    "What's the weather in New York?": call("get_weather", city="New York"),
    "weather in paris today": call("get_weather", city="paris"),
    "Will it rain in Oslo tomorrow?": call("get_weather", city="Oslo"),
    "Forecast for Rome for 3 days in Fahrenheit": call("get_weather", city="Rome", days=3, unit="fahrenheit"),
    "Weather in Paris and Cape Town": call("get_weather", city="Paris")
    + call("get_weather", city="Cape Town"),
    "Add 2 and 3": call("add", a=2, b=3),
    "What is 2+3?": call("add", a=2, b=3),
    "What's the sum of -1.5 and two hundred and five?": call("add", a=-1.5, b=205),
    "Add with b=1, a=2": call("add", a=2, b=1),
    "Subtract 3 from 10": call("subtract", a=10, b=3),
    "What is 10 - 3": call("subtract", a=10, b=3),
    "What is six times seven?": call("multiply", a=6, b=7),
    "Add 1 and 2 and multiply 3 by 4": call("add", a=1, b=2) + call("multiply", a=3, b=4),
    "What is the average of 1, 2, 3 and 4?": call("average", values=[1, 2, 3, 4]),
    "Create a note titled 'Plan' with body 'Rest'": call("create_note", title="Plan", body="Rest"),
    "Make a pinned note called 'A' with tags x, y and z": call(
        "create_note", title="A", pinned=True, tags=["x", "y", "z"]
    ),
    "Create a note 'A', not pinned": call("create_note", title="A", pinned=False),
    "Create a note with title='A b' tags=[x, 'y z']": call("create_note", title="A b", tags=["x", "y z"]),
    "Show me all my notes": call("list_notes"),
    "Remove note 7": call("delete_note", note_id=7),
    "Read notes/todo.txt.": call("read_file", path="notes/todo.txt"),
    r"Open the file C:\Users\me\a.txt": call("read_file", path=r"C:\Users\me\a.txt"),
    "Read a.txt and b.txt": call("read_file", path="a.txt") + call("read_file", path="b.txt"),
    "Write 'hello' to out.txt": call("write_file", path="out.txt", content="hello"),
    "Move a.txt to b.txt": call("move_file", source="a.txt", destination="b.txt"),
    "List the files in /tmp without hidden ones": call("list_directory", path="/tmp", show_hidden=False),
    "What time is it in Asia/Tokyo?": call("get_current_time", timezone="Asia/Tokyo"),
    "what time is it in UTC": call("get_current_time", timezone="UTC"),
    "Convert 16:30 from Europe/Paris to Asia/Tokyo": call(
        "convert_time", time="16:30", source_timezone="Europe/Paris", target_timezone="Asia/Tokyo"
    ),
    "Translate 'good night' into German": call("translate", text="good night", target_lang="de"),
    "Translate good night to French": call("translate", text="good night", target_lang="fr"),
    "Translate 'hola' to English from Spanish": call(
        "translate", text="hola", source_lang="es", target_lang="en"
    ),
    "Search the web for windows 11 reviews": call("webSearch", query="windows 11 reviews"),
    "Search for owls with limit 3": call("webSearch", query="owls", limit=3),
    "Email a@example.com with subject 'Hi' saying 'Lunch?'": call(
        "send_email", to="a@example.com", subject="Hi", body="Lunch?"
    ),
    "Roll 3 dice with 20 sides": call("roll_dice", dice=3, sides=20),
    "Turn off the kitchen light": call("set_light", room="kitchen", on=False),
    "Turn the hall light on": call("set_light", room="hall", on=True),
    "Add oat milk to my shopping list": call("shopping__add_item", item="oat milk"),
    "What is the stock price of ACME?": call("stock_price", symbol="ACME"),
    "Shout hello world": call("shout", text="hello world"),
    "Put 'abc' in upper case": call("shout", text="abc"),
}

NOTHING_FITS = [
    "What is the secret of happiness?",
    "Hello!",
    "Thanks, that's all.",
    "Who was Julius Caesar?",
    "Who invented the cookie jar?",
    "Tell me a joke about cookies",
    "How many calories are in a cookie?",
    "How many moons does Mars have?",
    "Count the stars in the sky",
    "What is the capital of France?",
    "Write a poem about the sea",
    "Book a flight to Lisbon",
    "Explain how a cipher works",
    "What is the dress code for a wedding?",
    "Do not eat any cookies",
    "Time flies like an arrow",
    "Tell me a secret",
    "Do you like cookies?",
    "Write a haiku about jars",
    "Is the Caesar cipher secure?",
    "???",
]


@pytest.mark.parametrize("text", LESSON_CASES)
def test_lesson_tools(ask, lesson, text):
    assert ask(text, lesson).rounds == [LESSON_CASES[text]]


@pytest.mark.parametrize("text", EVERYDAY_CASES)
def test_everyday_tools(ask, everyday, text):
    assert ask(text, everyday).rounds == [EVERYDAY_CASES[text]]


@pytest.mark.parametrize("text", NOTHING_FITS)
def test_a_shared_word_is_no_reason_to_call(ask, lesson, everyday, text):
    for tools in (lesson, everyday, lesson[:2], lesson[:5]):
        chat = ask(text, tools)
        assert chat.rounds == []
        assert chat.answer.startswith("[practice model] No tool fits")


def test_a_sum_is_not_for_the_jar(ask, lesson):
    assert ask("Add 2 and 3", lesson).rounds == []


def test_an_expression_is_passed_whole(ask, make_tool):
    tools = [make_tool("calculator", "Evaluate arithmetic.", "expression", expression={"type": "string"})]
    for text in ("Calculate (2 + 3) * 4.", "What is (2 + 3) * 4?"):
        assert ask(text, tools).rounds == [call("calculator", expression="(2 + 3) * 4")]


def test_a_tie_goes_to_the_first_listed(ask, lesson):
    assert ask("Add 5 cookies to the jar", lesson[::-1]).rounds == [durable("add", count=5)]
    assert ask("Encode 'abc'", lesson[::-1]).rounds == [atbash("abc")]


def test_it_makes_do_with_the_cipher_it_has(ask, lesson):
    for text in ("Encode 'abc' with the Caesar cipher", "Encode 'abc' with secret_code"):
        assert ask(text, lesson[1:]).rounds == [atbash("abc")]


def test_useless_descriptions_leave_only_the_names(ask, lesson):
    tools = [{**tool, "description": "A tool."} for tool in lesson]
    assert ask("Encode 'abc' with the Atbash cipher", tools).rounds == [caesar("abc")]


def test_it_finds_one_tool_among_thousands(ask, everyday, make_tool):
    crowd = [make_tool(f"s{n}__get_report_{n}", f"Get report {n} for a city.", "") for n in range(5000)]
    assert ask("What's the weather in Oslo?", crowd + everyday).rounds == [call("get_weather", city="Oslo")]


def test_quoted_text_arrives_untouched(ask, lesson):
    @given(st.text(st.characters(exclude_characters='"', codec="utf-8")))
    def check(message):
        assert ask(f'Decode "{message}" with Atbash', lesson).rounds == [atbash(message, "decode")]

    check()


def test_any_jumble_gets_a_labelled_answer(ask, lesson, everyday):
    vocabulary = sorted({word for text in [*LESSON_CASES, *EVERYDAY_CASES] for word in text.split()})
    jumbles = st.lists(st.sampled_from([*vocabulary, "then", "it", "\n"]) | st.text(max_size=3), max_size=12)

    @given(jumbles.map(" ".join).filter(str.strip))
    def check(text):
        assert ask(text, lesson + everyday, turns=20).answer.startswith("[practice model] ")

    check()
