import runpy

from shelf.paths import PACKAGE


def test_each_mistake_can_still_be_made():
    """Trying them all takes minutes, so here we only see that the list has kept up with the source."""
    mistakes = runpy.run_path(str(PACKAGE.parent / "scripts" / "break_the_host.py"))["MISTAKES"]
    assert len(mistakes) >= 10
    assert [
        m.what for m in mistakes if m.file_in(PACKAGE.parent).read_text(encoding="utf-8").count(m.right) != 1
    ] == []
