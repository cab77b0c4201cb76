"""The judges of the "Your turn" cells in 04b_real_servers."""

from shelf.host.curation import is_hidden
from shelf.workbook.turns import expect

READERS = ["status", "log", "show", "branch", "diff", "diff_staged", "diff_unstaged"]
WRITERS = ["commit", "add", "reset", "create_branch", "checkout"]


def git_server(git_server):
    for key in git_server.keys() - {"command", "args", "includeTools", "excludeTools", "connectTimeout"}:
        expect(False, f"Your host ignores `{key}`. Its rules are `includeTools` and `excludeTools`.")
    include, exclude = git_server.get("includeTools"), git_server.get("excludeTools") or []
    expect(
        not isinstance(include, str) and not isinstance(exclude, str), "A rule is a list, even of one glob."
    )
    for name in WRITERS:
        expect(is_hidden(f"git_{name}", include, exclude), f"The model can call `git_{name}`.")
    for name in ("push", "stash"):
        expect(is_hidden(f"git_{name}", include, exclude), f"If a release adds `git_{name}`, it gets in.")
    for name in READERS:
        expect(not is_hidden(f"git_{name}", include, exclude), f"`git_{name}` only reads, and it is hidden.")
