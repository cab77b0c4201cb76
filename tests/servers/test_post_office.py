import httpx2
import pytest
from mcp import Client

from shelf import Gateway, Host, over_http

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("forked")]


async def test_the_person_can_deny_allow_and_sign_out():
    answers = [{}, {"answer": "yes"}]

    async def press(url):
        page = await browser.get(url)
        assert "One Shelf" in page.text
        await browser.post(page.url, data=answers.pop(0))

    async with (
        over_http("post-office") as url,
        httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser,
        Host.from_config({"post": {"url": url}}, open_url=press) as host,
    ):
        assert "declined" in host.servers["post"].reason
        await host.start("post")
        assert not (await host.call("send_parcel", {"city": "Oslo"})).is_error

        sign_in = host.authorizers["post"].sign_in
        token = await sign_in.stored_token()
        assert await sign_in.forget()
        assert (await browser.post(url, headers={"Authorization": f"Bearer {token}"})).status_code == 401


async def test_both_eras_share_a_sign_in_and_a_passed_on_401_is_sent_once():
    opened = []

    async def agree(url):
        opened.append(url)
        await browser.post((await browser.get(url)).url, data={"answer": "yes"})

    async with (
        over_http("post-office") as url,
        httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser,
        Host.from_config({"post": {"url": url}}, open_url=agree) as host,
        Client(Gateway(host).server, mode="legacy") as older,
    ):
        assert "outcome is unknown" in (await host.call("export_crate", {"city": "Quito"})).text
        for _ in range(2):
            await browser.post(url.replace("/mcp", "/an-hour-passes"))
            listed = await older.call_tool("post__list_parcels", {})
            assert listed.content[0].text == "Sent so far: a crate for Quito."
    assert len(opened) == 1


async def test_a_documents_redirect_may_use_any_port_and_no_other_path():
    client_id = "https://host.example/client.json"
    document = {"client_id": client_id, "redirect_uris": ["http://127.0.0.1/back"]}
    query = {"client_id": client_id, "response_type": "code", "code_challenge": "x" * 43}

    async with (
        over_http("post-office") as url,
        httpx2.AsyncClient(base_url=url.removesuffix("/mcp"), trust_env=False) as browser,
    ):
        assert (await browser.post("/pretend-web", content="nonsense")).status_code == 400
        await browser.post("/pretend-web", json=document)
        for back, status in ("8123/back", 302), ("8124/back", 302), ("8123/other", 400):
            asked = await browser.get(
                "/authorize", params=query | {"redirect_uri": f"http://127.0.0.1:{back}"}
            )
            assert asked.status_code == status
