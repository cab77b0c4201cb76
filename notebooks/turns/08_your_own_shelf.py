from mcp import Client

from shelf.agent.approvals import is_allowed
from shelf.host.tool import Tool
from shelf.workbook.turns import expect

READS = ["github::get_issue", "github::list_commits", "github::search_code", "github::get_added_next_month"]
OTHERS = {
    "github::push_files": "It writes.",
    "github::set_budget_limit": "It writes, though its name holds `get_`.",
    "github::delete_search_index": "It writes, though its name holds `search_`.",
    "github-mirror::get_issue": "That is another server.",
    "gitlab::search_code": "That is another server.",
    "stranger::github__get_issue": "That server chose the name to look like GitHub's.",
}


def my_globs(my_globs):
    expect(isinstance(my_globs, list), "Keep it a list of strings.")
    for key, why in OTHERS.items():
        expect(not is_allowed(Tool(*key.split("::")), my_globs), f"It allows `{key}`. {why}")
    for key in READS:
        expect(is_allowed(Tool(*key.split("::")), my_globs), f"It does not allow `{key}`, which only reads.")


async def client_for(client_for, url):
    def made(entry):
        try:
            client = client_for(entry)
        except KeyError as missing:
            expect(False, f"An entry with only `{'`, `'.join(entry)}` has no {missing}.")
        expect(isinstance(client, Client), f"It gave a {type(client).__name__}, not a `Client`.")
        return client

    async with made({"url": url}) as client:
        await client.list_tools()
    expect(client.keep_open_on_network_error, "It connects, but one network error would close this client.")
    local = made({"command": "a-server", "env": {"TOKEN": "made-up"}}).server
    expect(getattr(local, "env", None) == {"TOKEN": "made-up"}, "A local server must still get its `env`.")
    for unclear, what in [({"url": url, "command": "a-server"}, "both"), ({"args": []}, "neither")]:
        try:
            client_for(unclear)
        except ValueError:
            continue
        except KeyError:
            pass
        expect(False, f"An entry with {what} of `url` and `command` should raise `ValueError`.")
