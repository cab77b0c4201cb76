"""Python runs this before a graded program, since the grader puts this folder on PYTHONPATH.

It imports nothing from shelf, so that the program starts with none of our modules loaded.
"""

import atexit
import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

MOST_ERRORS = 100
noted = 0


def note_errors(frame: "FrameType", event: str, details: "Any") -> "Any":
    """Write down each error that reaches the program's own file, since its `except` may hide the line."""
    global noted
    if frame.f_globals.get("__name__") != "__main__" or noted > MOST_ERRORS:
        return None
    frame.f_trace_lines = False
    error = details[1] if event == "exception" else None
    if isinstance(error, Exception) and not isinstance(error, StopIteration | StopAsyncIteration):
        import traceback

        noted += 1
        with open(os.environ["SHELF_GRADE_ERRORS"], "a", encoding="utf-8", errors="replace") as file:
            print(*traceback.format_exception(*details), sep="", end="\f", file=file)
    return note_errors


def trace_after_imports(event: str, _: object) -> None:
    """Tracing would slow the imports by half. An event loop makes a socket, and by then they are over."""
    if event == "socket.__new__" and "anthropic" in sys.modules and not sys.gettrace():
        sys.settrace(note_errors)


sys.addaudithook(trace_after_imports)

# Nearly half of a host's run goes on searching the SDKs' objects for garbage, as they load and again at exit.
if "SHELF_GRADE_EXIT" not in os.environ:  # where the exit is judged, collecting can end a forgotten server
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
