import sys

import pytest

from shelf.host.secrets import MASK, Secrets

URL = "https://example.com/mcp"


def sure(spec):
    return {secret.value for secret in spec.secrets if secret.is_sure}


@pytest.mark.parametrize(
    "entry",
    [
        *(
            {"command": "x", "env": {name: "hunter2"}}
            for name in ("API_KEY", "apiKey", "PGPASSWORD", "DB_PASS", "GITHUB_TOKEN_2", "MYSQL_PWD")
        ),
        {"command": "x", "env": {"DATABASE": "postgres://me:hunter2@db/x"}},
        {"command": "x", "env": {"PRIVATE_KEY": "-----BEGIN-----\nhunter2\n-----END-----"}},
        {"command": "x", "env": {"TOKEN": "hunter2"}, "disabled": True},
        {"command": "x", "env": {"TOKEN": "hunter2"}, "timeout": "never"},
        *(
            {"command": f"x {words}"}
            for words in ("--api-key hunter2", "--token=hunter2", "-e SECRET=hunter2")
        ),
        *(
            {"command": "x", "args": [word]}
            for word in (
                *("PASSWORD=hunter2", "--env=TOKEN=hunter2", '{"apiKey": "hunter2"}', "db://me:hunter2@db/x"),
                *("--header=Authorization: Bearer hunter2", "--header=Authorization: Basic hunter2"),
            )
        ),
        {"url": URL, "headers": {"Authorization": "Bearer hunter2"}},
        {"url": URL, "headers": {"X-Api-Key": "hunter2"}},
        {"url": URL, "oauth": {"clientId": "me", "clientSecret": "hunter2"}},
        *({"url": url} for url in ("http://me:hunter2@x", "http://hunter2@x", f"{URL}?a=1&token=hunter%32")),
    ],
)
def test_a_secret_is_known_by_its_name_or_place(server, entry):
    spec = server(entry)
    assert Secrets(spec.secrets).mask("got hunter2") == f"got {MASK}"
    assert "hunter2" not in repr(spec)


def test_a_secret_is_known_by_its_format_or_its_variable(server, monkeypatch):
    monkeypatch.setenv("MY_PASSWORD", "open sesame")
    key, named = "ghp_" + "a1" * 18, {"B_KEY": "a1b2c3d4e5", "GITHUB_TOKEN_WORK": "made-up-1234"}
    spec = server({"command": "x", "args": ["${MY_PASSWORD}"], "env": {"A": key} | named})
    assert sure(spec) == {"open sesame", key, *named.values()}


def test_a_setting_is_no_secret(server, tmp_path):
    env = {
        **{"A": "1", "USE_AUTH": "off", "PATH": "bin:/usr/bin", "TZ": "Europe/London", "L": "WARNING"},
        **{"DB_NAME": "orders", "MAX_ROWS": "100000", "MAX_TOKENS": "4096", "PASS_RATE": "0.95"},
        **{
            "SORT_KEY": "created_at",
            "AUTH_MODE": "oauth",
            "COOKIE_DOMAIN": "example.com",
            "REGION": "eu-west-1",
        },
        **{"JIRA_PROJECT_KEY": "SHELF-2027", "CACHE_KEY": "homepage-v2", "EOS_TOKEN": "<|endoftext|>"},
        **{"TOKEN_URL": "https://example.com/token", "MODEL": "hf_Llama-3-8B-Instruct"},
        **{"GIT_AUTHOR_NAME": "Some Body", "KEY_DIR": tmp_path, "APPLICATION_CREDENTIALS": tmp_path},
    }
    args = [
        "-y",
        "@scope/server-memory",
        tmp_path / "server.py",
        "--port",
        8080,
        "--no-token",
        "serve.js",
        "--auth",
        "oauth2",
        "ssh://git@example.com",
    ]
    assert (
        server({"command": sys.executable, "args": [*args, f"{URL}?project=garden"], "env": env}).secrets
        == ()
    )


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "x", "args": ["a1b2c3d4e5f6"]},
        {"command": "x", "env": {"COMMIT": "a1b2c3d4e5f6"}},
        {"url": "https://example.com/s/a1b2c3d4e5f6/mcp"},
    ],
)
def test_what_only_looks_random_is_masked_in_errors_alone(server, entry):
    secrets, said = Secrets(server(entry).secrets), "at a1b2c3d4e5f6"
    assert [secrets.mask(said), secrets.mask_stored(said), secrets.mask_error(said)] == [
        said,
        said,
        f"at {MASK}",
    ]


@pytest.mark.parametrize("weak", ["123", "test", "postgres"])
def test_in_a_result_a_password_that_could_be_text_is_masked_only_beside_its_name(server, weak):
    secrets = Secrets(server({"command": "x", "env": {"PASSWORD": weak, "DB": f"db://me:{weak}@x"}}).secrets)
    for shown in ('"PASSWORD": "{}"', "PASSWORD={}", "db://me:{}@x"):
        assert secrets.mask(shown.format(weak)) == shown.format(MASK)
    assert secrets.mask(f"{weak} 15.2") == f"{weak} 15.2"
    assert secrets.mask_error(f"{weak}, {weak}4") == f"{MASK}, {weak}4"
