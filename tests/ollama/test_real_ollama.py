"""Against a real Ollama. Opt in by naming a model that takes tools: SHELF_OLLAMA_MODEL=NAME.

They add a copy of it with a tiny window, which takes no disk, and remove that afterwards.
"""

import os

import anthropic
import httpx2
import pytest
from support.scripted import journal, scripted

from shelf import Conversation, Host, ModelError, Notice, open_model
from shelf.agent import ollama
from shelf.cli.main import run_command

NAME = os.environ.get("SHELF_OLLAMA_MODEL")
URL = ollama.address() if NAME else None
pytestmark = [pytest.mark.anyio, pytest.mark.skipif(not NAME, reason="set SHELF_OLLAMA_MODEL to run it")]

FILLER = "The sea was calm and the boats were in. " * 8
TOO_LONG = [
    {"role": role, "content": text}
    for text in ("My cat is called Pickle.", FILLER, FILLER)
    for role in ("user", "assistant")
] + [{"role": "user", "content": "What is my cat called?"}]


@pytest.fixture(autouse=True)
def the_real_address(private_home, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", URL)


@pytest.fixture(scope="module")
def narrow():
    name = f"one-shelf-test-{os.getpid()}"
    ollama.ask(
        URL, "/api/create", {"model": name, "from": NAME, "parameters": {"num_ctx": 256}, "stream": False}
    )
    yield name
    httpx2.request("DELETE", f"{URL}/api/delete", json={"model": name}, trust_env=False)


def test_doctor_finds_the_model_and_misses_another():
    assert run_command(["doctor", "--model", f"ollama:{NAME}"]) == 0
    with pytest.raises(ModelError, match="ollama pull no-such-model"):
        open_model("ollama:no-such-model")


async def test_a_call_is_made_and_its_result_read(tmp_path):
    entry = scripted({"autoApprove": ["*"]}, tools=["echo"], journal=tmp_path / "journal")
    async with (
        Host.from_config({"mcpServers": {"my-server": entry}}) as host,
        open_model(f"ollama:{NAME}") as model,
    ):
        answer = await Conversation(host, model).ask("Call the echo tool with the text 'hi'.")
    assert answer.calls[0].name == "my-server__echo" and answer.text
    assert "echo" in journal(tmp_path / "journal", "call")


async def test_what_ollama_cuts_in_silence_is_refused(narrow):
    request = {"model": narrow, "max_tokens": 1, "messages": TOO_LONG}
    unguarded = httpx2.post(f"{URL}/v1/messages", json=request, timeout=300, trust_env=False)
    assert unguarded.json()["usage"]["input_tokens"] <= 256
    async with open_model(f"ollama:{narrow}") as model:
        with pytest.raises(anthropic.BadRequestError, match="too long for a window of 256 tokens"):
            await model.client.messages.create(**request)


async def test_a_chat_goes_on_and_says_what_was_lost(narrow):
    events = []
    async with (
        Host.from_config({"mcpServers": {"a": scripted()}}) as host,
        open_model(f"ollama:{narrow}") as model,
    ):
        conversation = Conversation(host, model, on_event=events.append)
        conversation.messages += TOO_LONG[:-1]
        answer = await conversation.ask("Say hello.")
    assert answer.text and any("no longer sees the start" in e.text for e in events if isinstance(e, Notice))
