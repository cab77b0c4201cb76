from pathlib import Path

from shelf.cli.evals import course_cases


def test_a_projects_number_means_its_cases():
    assert course_cases(Path("5")).name == course_cases(Path("05")).name == "05_ask_first.toml"
    assert course_cases(Path("2")) is None
    assert course_cases(Path("mine.toml")) == Path("mine.toml")
