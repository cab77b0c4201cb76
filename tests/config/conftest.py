import json

import pytest

from shelf import ConfigError, load_config


@pytest.fixture
def saved(tmp_path):
    def save(content, name="mcp.json", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode(encoding))
        return path

    return save


@pytest.fixture
def refusal(saved):
    def message(content, name="mcp.json"):
        with pytest.raises(ConfigError) as caught:
            load_config(saved(content, name))
        assert name in str(caught.value)
        return str(caught.value)

    return message


@pytest.fixture
def server():
    """The spec for one entry, having checked that its neighbour is unharmed."""

    def read(entry):
        first, neighbour = load_config({"mcpServers": {"a": entry, "b": {"command": "fine"}}}).servers
        assert (neighbour.command, neighbour.problem) == ("fine", None)
        return first

    return read


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Some hosts keep restrictions in the home folder, and the real one is no business of a test."""
    folder = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    return folder
