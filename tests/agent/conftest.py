import pytest

from shelf import Conversation, Notice


@pytest.fixture
def notices():
    return []


@pytest.fixture
def chat(host, notices):
    def on_event(event):
        if isinstance(event, Notice):
            notices.append(event.text)

    return lambda model, **options: Conversation(host, model, on_event=on_event, **options)
