import pytest

from shelf import open_model
from shelf.workbook.evals import ToyHost, load_suite


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def toy_host(anyio_backend):
    async with ToyHost(load_suite()) as host:
        yield host


@pytest.fixture(scope="module")
async def practice_model(anyio_backend):
    async with open_model() as model:
        yield model


@pytest.fixture
def case_file(tmp_path):
    def write(text):
        path = tmp_path / "cases.toml"
        path.write_text(f"version = 1\n{text}", encoding="utf-8")
        return path

    return write
