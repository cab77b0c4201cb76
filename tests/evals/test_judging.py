from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf.host.secrets import MASK, Secret, Secrets
from shelf.workbook.evals.cases import Case
from shelf.workbook.evals.judging import ObservedCall, difference, judge_calls, wilson

SHELF = {"a::x", "b::x"}
WANTED = {"tool": "a::x", "arguments": {"n": 1}, "result": "fine"}


def made(tool="a::x", outcome="ok", result="fine", by="main", **arguments):
    return ObservedCall(tool, arguments, outcome, result, by)


def case(calls, may_call=()):
    return Case(id="one", ask="?", calls=list(calls), may_call=list(may_call))


@pytest.mark.parametrize(
    ("calls", "problems"),
    [
        ([made(n=1, unasked="anything")], []),
        ([made(n=1.0)], []),
        ([], ['It never called a::x with {"n": 1}.']),
        ([made("b::x", n=1)], ["It called b::x, not a::x."]),
        ([made(n=2)], ["It gave a::x n=2, not 1."]),
        ([made(n=True)], ["It gave a::x n=true, not 1."]),
        ([made()], ["It gave a::x no n, and should have given 1."]),
        ([made(n=1, result="odd")], ['a::x returned "odd", not "fine".']),
        ([made(n=1, outcome="error")], ['The call to a::x was meant to succeed, but gave an error: "fine"']),
        ([made(n=1), made(n=1)], ['It made an extra call, which succeeded: a::x {"n": 1}']),
    ],
)
def test_each_kind_of_miss_is_explained(calls, problems):
    assert judge_calls(case([WANTED]), calls, SHELF) == problems


def test_a_tool_that_the_shelf_lacks_is_pointed_out():
    assert judge_calls(case([WANTED]), [], set())[0].endswith("This shelf lacks a::x.")


def test_times_is_exact():
    thrice = case([{"tool": "a::x", "times": 3}])
    assert [not judge_calls(thrice, [made()] * n, SHELF) for n in (2, 3, 4)] == [False, True, False]


def test_who_called_and_a_part_of_the_result_can_be_required():
    delegated = case([{"tool": "a::x", "by": "sub-agent", "result_has": "in"}])
    assert not judge_calls(delegated, [made(by="sub-agent")], SHELF)
    assert judge_calls(delegated, [made()], SHELF) == ["a::x was called by the main agent."]
    assert "lacks" in judge_calls(delegated, [made(by="sub-agent", result="no")], SHELF)[0]


def test_a_secret_is_compared_as_it_is_and_shown_masked():
    secret = 'hunter"2' * 100
    assert not judge_calls(
        case([{"tool": "a::x", "result": secret}]), [made(result=secret)], SHELF, Secrets([Secret(secret)])
    )
    assert judge_calls(case([WANTED]), [made(n=1, result=secret)], SHELF, Secrets([Secret(secret)])) == [
        f'a::x returned "{MASK}", not "fine".'
    ]


arguments = st.dictionaries(st.sampled_from("mn"), st.integers(0, 1))
described = st.fixed_dictionaries({"tool": st.just("a::x"), "arguments": arguments})


@given(st.lists(described, max_size=3), st.lists(described, max_size=1), st.lists(arguments, max_size=4))
def test_it_passes_exactly_when_some_order_of_the_calls_fits(expected, may_call, given_arguments):
    one, calls = case(expected, may_call), [made(**each) for each in given_arguments]
    some_order_fits = len(calls) >= len(expected) and any(
        not any(map(difference, one.calls, order))
        and all(any(not difference(free, call) for free in one.may_call) for call in order[len(expected) :])
        for order in permutations(calls)
    )
    assert (not judge_calls(one, calls, SHELF)) == some_order_fits


def test_a_loose_expectation_leaves_the_strict_one_its_call():
    assert not judge_calls(case([{"tool": "a::x"}, WANTED]), [made(n=1), made(n=2)], SHELF)


@given(st.integers(1, 500), st.floats(0, 1))
def test_the_intervals_ends_are_where_the_score_test_rejects(size, rate):
    low, high = wilson(rate, size)
    assert 0 <= low <= rate <= high <= 1 and low < high
    for end in (low, high):
        assert (rate - end) ** 2 == pytest.approx(1.959964**2 * end * (1 - end) / size, abs=1e-9)
