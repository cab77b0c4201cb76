"""The practice model, on a server whose arguments are nested."""

import json

import pytest

from shelf import Conversation, Host, open_model

pytestmark = pytest.mark.anyio

PEOPLE = [{"name": name, "entityType": "person", "observations": ["Likes tea."]} for name in ("Ann", "Bo")]
KNOWS = {"from": "Ann", "to": "Bo", "relationType": "knows"}


async def test_it_fills_and_reads_the_memory_server(node_server, tmp_path):
    entry = node_server("memory", MEMORY_FILE_PATH=str(tmp_path / "m.jsonl")) | {"autoApprove": ["*"]}
    async with Host.from_config({"mcpServers": {"memory": entry}}) as host, open_model() as model:
        chat = Conversation(host, model)
        assert "name, entityType, observations" in (await chat.ask("Remember the entity Ann")).text
        await chat.ask(f"Call create_entities with entities={json.dumps(PEOPLE)}")
        await chat.ask(f"Call create_relations with {json.dumps({'relations': [KNOWS]})}")
        graph = (await chat.ask("Read the graph")).text.partition("gave: ")[2]
    assert json.loads(graph) == {"entities": PEOPLE, "relations": [KNOWS]}
