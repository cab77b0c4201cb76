import pytest

from shelf.host.config.spec import OAuth

REMOTE = {"url": "https://example.com/mcp"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (None, OAuth()),
        (True, OAuth()),
        (False, None),
        ({"enabled": False, "clientId": "me"}, None),
        ({"client_id": "me", "clientSecret": "${SECRET}"}, OAuth("me", "from-the-shell")),
        ({"scopes": ["a", "b"]}, OAuth(scopes=["a", "b"])),
        ({"scope": "a b"}, OAuth(scopes=["a", "b"])),
        ({"callbackPort": 8123}, OAuth(redirect_uri="http://localhost:8123/callback")),
        ({"clientMetadataUrl": "https://a.example/c.json"}, OAuth(None, None, "https://a.example/c.json")),
    ],
)
def test_what_it_means(server, written, expected, monkeypatch):
    monkeypatch.setenv("SECRET", "from-the-shell")
    spec = server(REMOTE | {"oauth": written})
    assert (spec.oauth, spec.problem, spec.notes) == (expected, None, ())
    assert "from-the-shell" not in repr(spec)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("yes please", "'oauth' must hold names and values"),
        ({"clientSecret": "hunter2"}, "no 'clientId'"),
        ({"clientMetadataUrl": "http://a.example/c.json"}, "'clientMetadataUrl' must be"),
        ({"clientMetadataUrl": "https://a.example/"}, "'clientMetadataUrl' must be"),
        ({"clientMetadataUrl": "https://a.example/../c"}, "'clientMetadataUrl' must be"),
        ({"redirectUri": "https://a.example/callback"}, "to this machine"),
        ({"callbackPort": 99999}, "to this machine"),
        ({"scopes": [1]}, "list of names"),
    ],
)
def test_a_fault_is_named(server, written, words):
    problem = server(REMOTE | {"oauth": written}).problem
    assert words in problem and "hunter2" not in problem


def test_what_is_not_used_is_noted(server):
    assert "Did you mean 'clientId'" in server(REMOTE | {"oauth": {"clientIt": "me"}}).notes[0]
    pasted = server(REMOTE | {"oauth": {"clientId": "me"}, "headers": {"Authorization": "Bearer abcd"}})
    assert pasted.oauth is None and "'oauth' is not used" in pasted.notes[0]
    assert server({"url": "https://me:pass@example.com/mcp"}).oauth is None
