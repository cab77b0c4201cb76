"""The judges of the "Your turn" cells in 03a_curation."""

from shelf.host.curation import is_hidden
from shelf.workbook.turns import expect

TODAY = {
    "get_issue": True,
    "get_file": True,
    "list_issues": True,
    "get_secret": False,
    "create_issue": False,
    "delete_repository": False,
}
NEXT_MONTH = {"merge_branch": False, "get_comment": True, "list_branches": True, "list_secrets": False}


def rule(rule):
    expect(set(rule) <= {"includeTools", "excludeTools"}, "The keys are `includeTools` and `excludeTools`.")
    include, exclude = rule.get("includeTools"), rule.get("excludeTools") or []
    expect(not isinstance(include, str) and not isinstance(exclude, str), "Each is a list, even of one glob.")
    for when, tools in {"Today the server has": TODAY, "Next month the server adds": NEXT_MONTH}.items():
        for name, is_wanted in tools.items():
            outcome = "your rule hides it" if is_wanted else "the model can call it"
            expect(is_hidden(name, include, exclude) != is_wanted, f"{when} `{name}`, and {outcome}.")
