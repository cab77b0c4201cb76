"""The plain host on the official servers: nothing hidden is written, no edit lost, no content dropped."""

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
    """Run the host on a model that makes these calls in one reply. Gives their tool_result blocks."""

    def one_reply(servers, *calls):
        results = []

        def respond(path, body):
            if len(body["messages"]) == 1:
                return endpoint.json_response(endpoint.message(body, list(calls)))
            results.extend(body["messages"][-1]["content"])
            return practice.respond(path, body)  # which refuses what the API would

        (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
        with LocalServer(listen(0, "the test"), respond) as model:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "fake", "no_proxy": "127.0.0.1"}
            command = [sys.executable, TRACK / "plain_host.py", config, "Go."]
            subprocess.run(command, env=os.environ | env, check=True, timeout=120)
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
