from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf import Tool
from shelf.host.search import LONGEST_TEXT, SearchIndex, rank
from shelf.host.words import keywords, pairs, words

ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=30)
ANY_SCHEMA = st.fixed_dictionaries(
    {
        "properties": st.dictionaries(
            ANY_TEXT, st.fixed_dictionaries({}, optional={"description": ANY_TEXT}), max_size=3
        )
    }
)
ABOUT = {"sky": "Weather for sailors."}


def tool(name, description="", *, server="box", schema=None):
    return Tool(server, name, description, schema or {})


SHELF = [
    tool("resize_image", "Change the width and height of a picture.", server="paint"),
    tool("cropImage", "Cut the edges off a picture, without resizing it.", server="paint"),
    tool("read-file", "Return a file's text.", server="disk"),
    tool("read_file_lines", "Read a file. Reads the file line by line.", server="disk"),
    tool("forecast", "查询城市的天气预报", server="sky"),
    tool(
        "book", "Reserve a table.", schema={"properties": {"partySize": {"description": "How many diners"}}}
    ),
    tool("who_am_i", "Name the account that is signed in to GitHub."),
    tool("order", "Commander un café."),
    tool("search", "Look through notes.", server="notes"),
    tool("search", "Look through mail.", server="mail"),
]


def found(query, entries=SHELF, limit=5):
    return [entries[position].name for position in SearchIndex(entries, ABOUT).search(query, limit)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("read_file", "read file"),
        ("get-user.name", "get user name"),
        ("parseHTTPResponse", "parse http response"),
        ("listURLs", "list urls"),
        ("getUserIDByName", "get user id by name"),
        ("base64Encode", "base64 encode"),
        ("ＰＤＦ天气预报", "pdf 天气 气预 预报"),
        ("cafe\u0301", "café"),
        ("__", ""),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


def test_a_lone_character_is_its_own_pair():
    assert pairs("书") == ["书"]


def test_keywords_drop_grammar_and_repeats():
    assert keywords("Please tell me about the GitHub issue, the issue!") == ["git", "hub", "issue", "github"]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("resizing", "resize_image"),
        ("could you crop these images", "cropImage"),
        ("read the files", "read-file"),
        ("明天的天气怎么样", "forecast"),
        ("weather", "forecast"),
        ("sky", "forecast"),
        ("party", "book"),
        ("diners", "book"),
        ("github", "who_am_i"),
        ("GitHub", "who_am_i"),
        ("Who am I?", "who_am_i"),
        ("CAFE", "order"),
    ],
)
def test_the_best_tool_comes_first(query, first):
    assert found(query)[0] == first


@pytest.mark.parametrize("query", ["", "  ", "zeppelin", "what is the", "*", '"', "\0", "\ud800", "NOT OR ("])
def test_nothing_matches(query):
    assert found(query) == []


@pytest.mark.parametrize(
    "query", ['"crop', "NOT crop", "server: crop*", "NEAR(crop", "\0crop\udfff", "-^{crop}"]
)
def test_query_syntax_is_only_text(query):
    assert found(query) == ["cropImage"]


def test_a_long_request_is_read_up_to_the_limit():
    assert found("crop " + "z " * 500_000) == ["cropImage"]
    assert found(" " * LONGEST_TEXT + "zeppelin crop") == []


def test_limits_and_an_empty_shelf():
    assert [len(found("picture file", limit=limit)) for limit in (-1, 0, 1, 99)] == [0, 0, 1, 4]
    assert found("anything", []) == []


@pytest.mark.parametrize("query", ["mail__search", "mail::search", "search my mail"])
def test_the_server_tells_twins_apart(query):
    index = SearchIndex(SHELF, ABOUT)
    assert index.search("search") == [8, 9]
    assert index.search(query)[0] == 9


def test_a_real_name_comes_before_an_alias():
    entries = [tool("b", server="a"), tool("get_it"), tool("a__b"), tool("get it")]
    assert [found(name, entries)[0] for name in ("a__b", "get it")] == ["a__b", "get it"]


def test_a_good_match_lifts_the_other_tools_of_its_server():
    assert rank({0: 2.0, 1: 2.0, 2: 9.0, 3: 2.0}, ["a", "b", "b", "a"], limit=4) == [2, 1, 0, 3]


def test_another_thread_can_search():
    index = SearchIndex(SHELF, ABOUT)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(index.search, "crop").result() == [1]


def test_a_huge_shelf_still_finds_its_last_tools():
    crowd = [
        tool(f"{name}_{number}", "Handles a record.")
        for number in range(1000)
        for name in ("create_ticket", "delete_invoice", "list_user")
    ]
    entries = [*crowd, tool("create_invoice", "Handles a record."), tool("fly", "Handles a zeppelin record.")]
    index = SearchIndex(entries, ABOUT)
    assert index.search("create a new invoice record")[0] == len(crowd)
    assert index.search("zeppelin record")[0] == len(crowd) + 1
    assert len(index.search("handles records")) == 5


@given(
    st.lists(st.builds(Tool, ANY_TEXT, ANY_TEXT.filter(bool), ANY_TEXT, ANY_SCHEMA), max_size=5),
    ANY_TEXT,
)
def test_any_shelf_answers_any_request(entries, query):
    index = SearchIndex(entries, ABOUT)
    positions = index.search(query, limit=3)
    assert len(set(positions)) == len(positions) <= 3
    assert set(positions) <= set(range(len(entries)))
    assert positions == index.search(query, limit=5)[:3] == SearchIndex(entries, ABOUT).search(query, limit=3)
    for entry in entries:
        assert entries[index.search(entry.name)[0]].name == entry.name
