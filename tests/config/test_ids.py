import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelf import server_from_text
from shelf.errors import UsageError
from shelf.host.config.load import derived_id
from shelf.host.names import server_half


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("https://me:hunter2@mcp.example.com:8443/hunter2/mcp?key=hunter2#hunter2", "mcp-example-com"),
        ("https://hunter2:a/b@example.com", "server"),
        ("https://example.com/?to=me@hunter2", "server"),
        ("npx -y @scope/server-memory@1.2.3 hunter2", "server-memory"),
        ("uv run python servers/cookie_jar.py", "cookie-jar"),
        (r"C:\Python\python.exe C:\work\jar.py", "jar"),
        ("npx --token hunter2 thing", "server"),
        ("KEY=a/hunter2 thing", "server"),
    ],
)
def test_the_label_holds_no_credentials(text, label):
    assert re.fullmatch(f"{label}-[0-9a-f]{{8}}", server_from_text(text).id)


def test_spacing_makes_no_new_server():
    assert server_from_text(" python  'jar.py'").id == server_from_text("python jar.py").id


WORDS = st.lists(st.text() | st.text().map("https://".__add__), min_size=1, max_size=3)


@given(WORDS, WORDS)
def test_ids_are_legal_and_distinct(one, other):
    assert server_half(derived_id(one)) == derived_id(one)
    assert (derived_id(one) == derived_id(other)) == (one == other)


def test_urls_and_commands():
    remote, local = server_from_text("http://localhost:8000/mcp"), server_from_text("python 'my jar.py'")
    assert (remote.transport, remote.url) == ("url", "http://localhost:8000/mcp")
    assert (local.transport, local.command, local.args) == ("stdio", "python", ("my jar.py",))
    assert "WebSocket" in server_from_text("ws://localhost:8000").problem
    assert "http://" in server_from_text("localhost:8000/mcp").problem


@pytest.mark.parametrize("text", ["", "  ", "python 'open"])
def test_wrong_use(text):
    with pytest.raises(UsageError, match="--server"):
        server_from_text(text)
