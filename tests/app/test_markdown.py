import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf.app.markdown import StreamedMarkdown
from shelf.host.secrets import MASK, Secret, Secrets

SECRET = "sk-ant-*one*\n\n`two`-0123456789abcdef"
PIECES = [
    "a",
    "b c",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "> ",
    "# ",
    "```",
    "`",
    "*",
    "**",
    "|",
    "|-|",
    "    ",
    SECRET,
]


def streamed(pieces, *, is_cut_off=False):
    """What the page holds at the end, and all that it was sent."""
    answer, page, sent = StreamedMarkdown(Secrets([Secret(SECRET)])), [], []
    ending = "dropped" if is_cut_off else "done"
    for piece, state in [*((piece, None) for piece in pieces), ("", ending)]:
        answer.text += piece
        changes = answer.changes(state, is_snapshot=False)
        page[changes["kept"] :] = changes["parts"]
        sent.append(json.dumps(changes))
    assert answer.changes(ending, is_snapshot=True) == {"kept": 0, "parts": page}
    return page, "".join(sent)


def outline(node):
    if isinstance(node, list):
        return "".join(map(outline, node))
    return node if isinstance(node, str) else f"{node['kind']}({outline(node['parts'])})"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("**a** *b* `c` ~~d~~ ~/e ~5", "p(strong(a) em(b) code(c) s(d) ~/e ~5)"),
        ("a__b and c__d, __init__, 2*3*4", "p(a__b and c__d, __init__, 2*3*4)"),
        ("<b>x</b> &amp; C:\\.ssh", "p(<b>x</b> &amp; C:\\.ssh)"),
        ("see[a](http://x.test) ![b](http://x.test)", "p(seea(a) a(Image: b))"),
        ("[a](javascript:alert(1))", "p([a](javascript:alert(1)))"),
        ("- a\n  - b", "ul(li(aul(li(b))))"),
        ("|a|\n|-|\n|b|", "table(thead(tr(th(a)))tbody(tr(td(b))))"),
        ("|a|\n|-|\n|b|d|", "p(|a|\n|-|\n|b|d|)"),
        (">" * 50 + " deep", f"p({'>' * 50} deep)"),
        ("*" * 999 + "a" + "*" * 999, f"p({'*' * 999}a{'*' * 999})"),
        (f"{SECRET}x{SECRET}", f"p({MASK}x{MASK})"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_formatted_and_what_stays_as_written(source, shown):
    assert outline(streamed([source])[0]) == shown


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.integers(1, 9))
def test_the_pieces_make_no_difference_and_no_part_of_a_secret_is_sent(text, size):
    page, sent = streamed([text[n : n + size] for n in range(0, len(text), size)])
    assert page == streamed([text])[0]
    assert "sk" not in sent and "two" not in sent


@pytest.mark.parametrize(
    ("text", "shown"), [("cats", "p(cats)"), (f"It is {SECRET[:-3]}", f"p(It is {MASK})")]
)
def test_text_that_is_cut_off_is_whole_unless_it_ends_well_into_a_secret(text, shown):
    assert outline(streamed([text], is_cut_off=True)[0]) == shown


def test_a_finished_block_is_sent_once():
    assert streamed(["First.\n\nSecond.\n", *["More.\n\n"] * 5])[1].count("First") == 1
