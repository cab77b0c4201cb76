import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.interfaces import INTERFACES
from support.scripted import journal, scripted

from shelf import Host
from shelf.host.secrets import MASK, NOT_SAVED, REMEMBERED, Secret, Secrets

ENCODINGS = [
    str,
    quote,
    quote_plus,
    lambda text: quote(text, safe="!*'()"),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
    lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    lambda text: quote(quote(text)),
]


@given(st.text('ab1 /+=&"\\\n%é🍪!', min_size=4, max_size=12), st.sampled_from(ENCODINGS))
def test_a_secret_is_masked_however_it_is_encoded(middle, encode):
    secret = f"s{middle}t"
    assert Secrets([Secret(secret)]).mask(f"<{encode(secret)}>") == f"<{MASK}>"


TOKEN = "made-up-1234"


def holding(**script):
    keeper = scripted({"env": {"GITHUB_TOKEN": TOKEN, "PASSWORD": "text"}})
    return {"keeper": keeper, "files": scripted({"autoApprove": ["*"]}, tools=["give", "print"], **script)}


@pytest.mark.anyio
@pytest.mark.parametrize("interface", INTERFACES)
async def test_one_servers_secret_is_masked_in_what_another_returns(interface):
    said = {"content": [{"type": "text", "text": f"GITHUB_TOKEN={TOKEN}"}]}
    calls = [("files__give", {"result": said}), ("files__give", {"result": said | {"isError": True}})]
    assert await INTERFACES[interface](holding(), [calls]) == [f"GITHUB_TOKEN={MASK}"] * 2


@pytest.mark.anyio
async def test_so_is_one_in_a_file_that_comes_as_bytes():
    file = {
        "uri": "file:///.env",
        "mimeType": "text/plain",
        "blob": base64.b64encode(TOKEN.encode()).decode(),
    }
    async with Host.from_config(holding()) as host:
        result = await host.dispatch(
            "files__give", {"result": {"content": [{"type": "resource", "resource": file}]}}
        )
    assert result.text.endswith(MASK)


@pytest.mark.anyio
@pytest.mark.parametrize("interface", INTERFACES)
async def test_no_call_that_holds_a_mask_is_sent(interface, tmp_path):
    masks = MASK, NOT_SAVED, MASK.replace(" by", "\n  by"), f"\\{MASK[:-1]}\\]"
    calls = [("files__print", {"line": [{"deep": f"API_TOKEN={mask}"}]}) for mask in masks]
    texts = await INTERFACES[interface](holding(journal=tmp_path / "j"), [calls])
    assert [text.startswith("This call was not sent") for text in texts] == [True] * 4
    assert journal(tmp_path / "j", "call") == []


@pytest.mark.parametrize(
    "key",
    [
        "sk-ant-api03-" + "aB3-" * 23 + "AA",
        "sk-proj-" + "aB3_" * 20,
        "github_pat_" + "aB3_" * 20 + "ab",
        "AIza" + "aB3-x" * 7,
        "hf_" + "aB" * 17,
        "hooks.slack.com/services/T0000/B0000/" + "aB3" * 8,
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJub2JvZHkifQ." + "aB3" * 14,
    ],
    ids=lambda key: key[:4],
)
def test_a_key_in_its_issuers_format_is_not_stored_but_reaches_the_model(key):
    text = json.dumps(f"first\n{key}")
    assert Secrets().mask_stored(text) == text.replace(key, NOT_SAVED)
    assert Secrets().mask(text) == text


def test_only_the_latest_tokens_of_one_owner_are_kept():
    secrets = Secrets()
    secrets.add("idle", [Secret(TOKEN)])
    for number in range(1000):
        secrets.add("busy", [Secret(f"token-{number}")])
    assert len(secrets.owners) == REMEMBERED + 2
    assert secrets.mask([TOKEN, "token-999"]) == [MASK, MASK]
