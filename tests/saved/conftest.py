import pytest
from support.saving import SECRET, Planner
from support.scripted import journal, read_only, scripted

from shelf import Conversation, Gate, Host, Notice, Saver, Store


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def journal_path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "journal"


@pytest.fixture(scope="module")
async def host(journal_path):
    env = {"API_TOKEN": SECRET, "DB_PASSWORD": "assistant", "DB_NAME": "orders", "MAX_ROWS": "100000"}
    entry = {"autoApprove": ["x", "stall"], "env": env}
    server = scripted(entry, tools=read_only("x", "guarded", "stall"), journal=journal_path)
    async with Host.from_config({"a": server}) as host:
        yield host


@pytest.fixture
def ran(journal_path):
    """The calls that reached the server since this was last asked."""

    def take():
        texts = [arguments.get("text") for arguments in journal(journal_path, "arguments")]
        journal_path.write_bytes(b"")
        return texts

    take()
    return take


@pytest.fixture
def store():
    with Store() as store:
        yield store


@pytest.fixture
def notices():
    return []


@pytest.fixture
def chat(host, store, notices):
    def start(endpoint=None, id=None, store=store, approve=None, on_event=lambda event: None, **options):
        def listen(event):
            notices.extend([event.text] if isinstance(event, Notice) else [])
            on_event(event)

        saver, model = Saver(store, host, id), (endpoint or Planner()).model()
        return Conversation(host, model, saver=saver, gate=Gate(host, approve), on_event=listen, **options)

    return start
