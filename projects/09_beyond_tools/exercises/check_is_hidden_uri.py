SECRET, PUBLIC = ["file:///secret/*"], ["file:///public/*"]


def test_it_hides_what_is_hidden_would(call):
    call("file:///readme.txt", None, SECRET).gives(
        False, "Nothing excludes it, and there is no include list."
    )
    call("file:///secret/key", None, SECRET).gives(
        True, "A glob excludes it. Is the glob spelled as the URI is?"
    )
    call("file:///public/a", PUBLIC, SECRET).gives(False, "It is included, and not excluded.")
    call("file:///readme.txt", PUBLIC, []).gives(True, "There is an include list, and this is not on it.")
    call("file:///readme.txt", [], []).gives(True, "An empty include list includes nothing.")
    call("n://a?draft", None, ["*draft"]).gives(
        True, "Try the URI as it came, too: `plain_uri` drops a query."
    )


def test_other_spellings_of_what_is_excluded(call):
    for uri in ("file:///SECRET/key", "file:///%73ecret/key", "file:///./secret//key"):
        call(uri, None, SECRET).gives(True, "A server may read this as secret/key. Compare plain spellings.")


def test_a_glob_that_is_oddly_spelled(call):
    call("file:///my notes/a", None, ["file:///My%20Notes/*"]).gives(True, "Make the globs plain as well.")


def test_other_spellings_of_what_is_included(call):
    call("file:///PUBLIC/a", PUBLIC, []).gives(
        True, "On Linux that is another folder. Being generous about spelling is safe only for excluding."
    )


def test_a_step_up(call):
    call("file:///public/../secret/key", PUBLIC, []).gives(
        True, "It fits the glob, and then climbs out of it."
    )
    call("file:///public/%2e%2e/key", PUBLIC, []).gives(
        True, "%2e is a dot. Undo the escapes before you look."
    )
    for uri in ("file:///public/a\\..\\..\\key", "file:///public/..?raw", "file:///public/..#top"):
        call(uri, PUBLIC, []).gives(True, "A backslash, a ? or a # ends a step too.")


def test_two_dots_within_a_name(call):
    call("file:///public/v1..2", PUBLIC, []).gives(
        False, "These dots are part of a name. Look at whole steps."
    )


HINTS = r"""
There are three separate reasons to hide a URI, and any one is enough. Which of the two lists may be matched
loosely without ever showing more?

Ask `is_hidden` about the URI as it came. Then ask `matches_uri` about it, against the exclude globs alone.

The steps of a URI are re.split(r"[/\\?#]", unquote(uri)). See whether ".." is one of them.
"""

RIGHT_ANSWER = r"""
if re.search(r"(^|[/\\?#])\.\.($|[/\\?#])", unquote(uri)):
    return True
if any(matches(plain_uri(uri), [plain_uri(glob)]) for glob in exclude):
    return True
return is_hidden(uri, include, exclude)
"""

WRONG_ANSWERS = {
    "Compare plain spellings": """
return is_hidden(uri, include, exclude)
""",
    "safe only for excluding": """
plain = None if include is None else list(map(plain_uri, include))
return matches(uri, exclude) or is_hidden(plain_uri(uri), plain, list(map(plain_uri, exclude)))
""",
    "Undo the escapes": """
return ".." in uri or is_hidden(uri, include, exclude) or matches(plain_uri(uri), map(plain_uri, exclude))
""",
    "whole steps": """
return (
    ".." in unquote(uri)
    or is_hidden(uri, include, exclude)
    or matches(plain_uri(uri), map(plain_uri, exclude))
)
""",
}
