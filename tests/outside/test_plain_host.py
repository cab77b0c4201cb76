"""The plain hosts on the official servers: nothing refused is written, no edit lost, no content dropped."""

import json
import os
import subprocess
import sys
import threading

import pytest

from shelf import practice
from shelf.ports import listen
from shelf.practice import endpoint
from shelf.workbook.local_server import LocalServer
from shelf.workbook.stages import TRACK


@pytest.fixture
def one_reply(tmp_path):
    """Run the host on a model that makes these calls in one reply. Gives their tool_result blocks.

    With rules it is the whole host, and `typed` holds the person's answers.
    """

    def one_reply(servers, *calls, rules=None, typed=""):
        results = []
        host, settings = ("whole_host.py", {"rules": rules}) if rules else ("plain_host.py", {})

        def respond(path, body):
            if len(body["messages"]) == 1:
                return endpoint.json_response(endpoint.message(body, list(calls)))
            results.extend(body["messages"][-1]["content"])
            return practice.respond(path, body)  # which refuses what the API would

        config = tmp_path / "mcp.json"
        config.write_text(json.dumps({"mcpServers": servers} | settings), encoding="utf-8")
        with LocalServer(listen(0, "the test"), respond) as model:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "fake", "no_proxy": "127.0.0.1"}
            command = [sys.executable, TRACK / host, config, "Go."]
            subprocess.run(command, env=os.environ | env, input=typed.encode(), check=True, timeout=120)
            model.shutdown()
        return results

    return one_reply


def test_the_filesystem_server(one_reply, node_server, tmp_path):
    notes, empty = tmp_path / "notes.txt", tmp_path / "empty.txt"
    notes.write_text("one two", encoding="utf-8")
    empty.touch()
    edits = [{"path": str(notes), "edits": [{"oldText": x, "newText": x.upper()}]} for x in ("one", "two")]
    results = one_reply(
        {"files": node_server("filesystem", tmp_path) | {"excludeTools": ["write_*"]}},
        *(("files__edit_file", edit) for edit in edits),
        ("files__write_file", {"path": str(notes), "content": "overwritten"}),
        ("files__read_text_file", {"path": str(empty)}),
    )
    assert notes.read_text(encoding="utf-8") == "ONE TWO"
    assert [result["is_error"] for result in results] == [False, False, True, False]


def test_the_whole_host_edits_and_commits_with_approvals_on(
    one_reply, node_server, git, git_server, tmp_path
):
    def run_git(*words):
        return subprocess.check_output([git, *words], cwd=folder, encoding="utf-8").strip()

    (folder := tmp_path.resolve() / "recipes").mkdir()
    (recipe := folder / "cake.txt").write_text("2 eggs\n", encoding="utf-8")
    run_git("init")
    for key, value in ("user.name", "Test"), ("user.email", "test@example.invalid"), ("commit.gpgsign", "no"):
        run_git("config", key, value)
    servers = {"files": node_server("filesystem", folder), "git": git_server}
    rules = [
        {"server": "files", "tool": "read_*", "then": "allow"},
        {"tool": "git_log", "then": "allow"},
        {"tool": "git_commit", "then": "ask"},
        {"tool": "move_file", "then": "deny"},
    ]
    file, repo = {"path": str(recipe)}, {"repo_path": str(folder)}
    add = "git__git_add", repo | {"files": ["cake.txt"]}

    def edit(old, new):
        return "files__edit_file", file | {"edits": [{"oldText": old, "newText": new}]}

    results = one_reply(
        servers,
        ("files__read_text_file", file),
        edit("2", "3"),  # always
        ("files__write_file", file | {"content": "overwritten"}),  # no
        ("files__move_file", {"source": str(recipe), "destination": str(folder / "gone.txt")}),
        add,  # yes
        ("git__git_commit", repo | {"message": "Use three eggs"}),  # yes
        ("git__git_log", repo),
        rules=rules,
        typed="a\nn\ny\ny\n",
    )
    assert [result["is_error"] for result in results] == [False, False, True, True, False, False, False]
    assert "2 eggs" in str(results[0]) and "Use three eggs" in str(results[-1])
    # In a second run nobody answers, so only the always holds.
    results = one_reply(servers, edit("eggs", "duck eggs"), add, rules=rules)
    assert [result["is_error"] for result in results] == [False, True]
    assert recipe.read_text(encoding="utf-8") == "3 duck eggs\n"
    assert run_git("show", "HEAD:cake.txt") == run_git("show", ":cake.txt") == "3 eggs"


def test_the_memory_server(one_reply, node_server, tmp_path):
    entities = [{"name": name, "entityType": "cake", "observations": []} for name in ("lemon", "carrot")]
    *_, graph = one_reply(
        {"memory": node_server("memory", MEMORY_FILE_PATH=str(tmp_path / "memory.jsonl"))},
        *(("memory__create_entities", {"entities": [entity]}) for entity in entities),
        ("memory__read_graph", {}),
    )
    assert json.loads(graph["content"][0]["text"])["entities"] == entities


def test_the_everything_server(one_reply, node_server):
    image, links, text, blob, structured = one_reply(
        {"all": node_server("everything")},
        ("all__get-tiny-image", {}),
        ("all__get-resource-links", {"count": 2}),
        ("all__get-resource-reference", {"resourceType": "Text"}),
        ("all__get-resource-reference", {"resourceType": "Blob"}),
        ("all__get-structured-content", {"location": "Chicago"}),
    )
    assert [block["type"] for block in image["content"]] == ["text", "image", "text"]
    assert str(links).count("A link to demo://") == 2
    assert "This is a plaintext resource" in str(text)
    assert "left out this resource" in str(blob)
    assert "temperature" in str(structured)
