import json
import subprocess
import sys
import threading
from contextlib import suppress

from support.waiting import wait_until

from shelf.workbook.course import select
from shelf.workbook.exercises.progress import Progress


def test_each_save_gets_a_verdict_and_a_pass_moves_on(workbook, write):
    command = [sys.executable, "-m", "shelf", "check", "join_name", "split_name", "--watch", "--json"]
    draft = write("join_name").rename(workbook / "draft")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
        deadline = threading.Timer(120, watcher.kill)
        deadline.start()

        def verdict():
            (row,) = json.loads(watcher.stdout.readline())["exercises"]
            return row["id"], row["passed"], row["message"]

        def save_by_renaming(source, id):
            def is_renamed():
                with suppress(PermissionError):  # on Windows, for the instant that the watcher reads it
                    return source.replace(workbook / "mine" / "02_many_servers" / f"{id}.py")

            wait_until(is_renamed)

        def save(id, text):
            draft.write_text(text, encoding="utf-8")
            save_by_renaming(draft, id)

        try:
            assert verdict() == ("join_name", False, "Not started.")
            save_by_renaming(draft, "join_name")
            assert verdict() == ("join_name", True, "")
            assert verdict() == ("split_name", False, "Not started.")
            save("split_name", "import os; os._exit(0)")
            assert "Python stopped" in verdict()[2]
            save("split_name", "def split_name(n):\n  server, tool = n.split('__', 1)\n  return server, tool")
            assert verdict() == ("split_name", True, "")
            assert watcher.wait() == 0
        finally:
            deadline.cancel()
            watcher.kill()


def test_side_trips_are_watched_last(workbook, write):
    verdicts = Progress(workbook / "mine").watch(select(("caesar", "answer_calls")))
    seen = [next(verdicts)]
    write("answer_calls")
    seen += [next(verdicts), next(verdicts)]
    write("caesar")
    seen += verdicts
    assert [f"{verdict.exercise.id} {verdict.state}" for verdict in seen] == [
        *("answer_calls to do", "answer_calls passed"),
        *("caesar to do", "caesar passed"),
    ]
