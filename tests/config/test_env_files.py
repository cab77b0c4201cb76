import pytest


@pytest.fixture
def with_env_file(server, saved, monkeypatch):
    monkeypatch.setenv("WORD", "hello")
    monkeypatch.delenv("UNSET", raising=False)
    return lambda text: server({"command": "x", "envFile": saved(text, ".env")})


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("'pa${ss}word'", "pa${ss}word"),
        ("'${WORD}' # it's literal", "${WORD}"),
        (r"'\\nas\tools'", r"\\nas\tools"),
        (r"'it\'s'", "it's"),
        (r"C:\new\tools", r"C:\new\tools"),
        (r'"C:\\new\\tools"', r"C:\new\tools"),
        (r'"C:\Users\me"', r"C:\Users\me"),
        (r'"one\ntwo"', "one\ntwo"),
        ('"${WORD}/${FIRST}"', "hello/1"),
        ("${UNSET:-a}/cache", "a/cache"),
        ("pa$WORD", "pa$WORD"),
        ("~/x", "~/x"),
    ],
)
def test_values(with_env_file, written, expected):
    spec = with_env_file(f"FIRST=1\n\n# a=b\nexport KEY = {written}\n")
    assert (spec.env, spec.problem) == ({"FIRST": "1", "KEY": expected}, None)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("KEY=${UNSET}/hunter2", "UNSET is not set"),
        (r'KEY="C:\new\tools\hunter2"', "single backslash"),
        (r'KEY="data\new\hunter2"', "single quotes"),
        (r'KEY="\\nas\hunter2"', "single quotes"),
        (r'KEY="hunter2\tools"', "single quotes"),
        (r'KEY="E:\new"', "single quotes"),
        ("KEY:hunter2", "line 3"),
        ("KEY='hunter2", "line 3"),
    ],
)
def test_what_would_be_misread_keeps_the_server_off(with_env_file, line, cause):
    problem = with_env_file(f"FIRST=1\n\n{line}\n").problem
    assert cause in problem
    assert "hunter2" not in problem
