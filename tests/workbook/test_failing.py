import pytest

from shelf.workbook.failing import fails_with


def test_the_expected_error_is_printed(capsys):
    with fails_with(ValueError, "flour"):
        raise ValueError("out of flour")
    assert capsys.readouterr().out == "ValueError: out of flour\n"


def test_no_error_is_a_failure():
    with pytest.raises(AssertionError, match="raised nothing"), fails_with(ValueError):
        pass


def test_other_words_are_a_failure():
    with pytest.raises(AssertionError, match="sugar"), fails_with(ValueError, "sugar"):
        raise ValueError("out of flour")


def test_another_kind_of_error_passes_through():
    with pytest.raises(KeyError), fails_with(ValueError):
        raise KeyError("flour")


def test_an_uncertain_failure_may_stay_away(capsys):
    with fails_with(ValueError, certain=False):
        pass
    assert capsys.readouterr().out == "Nothing failed this time.\n"
