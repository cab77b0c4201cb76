import pytest

from shelf import Rulebook, load_config

RUN = {"command": "x"}
DENY = [{"tool": "wipe", "then": "deny"}]
TOML_RULES = 'rules = [{tool = "wipe", then = "deny"}]\n'


@pytest.mark.parametrize("key", ["Rules", "rule", "RULES"])
def test_any_spelling_at_the_top_is_applied(key):
    assert load_config({"mcpServers": {"a": RUN}, key: DENY}).rules == DENY
    assert load_config({"a": RUN, "rules": DENY, key: DENY}).rules == DENY * 2


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ({"mcpServers": {"a": RUN | {"rules": DENY}}}, "mcpServers.a.rules"),
        ({"mcpServers": {"a": RUN, "rules": DENY}}, "mcpServers.rules"),
        ({"mcp": {"servers": {"a": RUN}, "rules": DENY}}, "mcp.rules"),
        ({"mcpServers": {"a": RUN}, "rulez": DENY}, "rulez"),
        ({"a": RUN, "Rule": DENY[0]}, "Rule"),
        (f'[mcp_servers.a]\ncommand = "x"\n{TOML_RULES}', "mcp_servers.a.rules"),
        (f'[mcp_servers.a]\ncommand = "x"\n[history]\n{TOML_RULES}', "history.rules"),
    ],
)
def test_a_rule_anywhere_else_is_refused(refusal, content, place):
    assert f"has a rule under '{place}'" in refusal(content)


@pytest.mark.parametrize(
    "content",
    [
        {"a": RUN, "rules": [{"when": {"price": {">": 9.99}}, "then": "deny"}]},
        '[mcp_servers.a]\ncommand = "x"\n[[rules]]\nwhen = {price = {">" = 9.99}}\nthen = "deny"\n',
    ],
)
def test_a_rule_may_hold_a_fraction(saved, content):
    (rule,) = Rulebook(load_config(saved(content)).rules, "test").rules
    assert (type(rule.when[0].value), rule.when[0].value) == (float, 9.99)
