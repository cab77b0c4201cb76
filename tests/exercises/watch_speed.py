"""A benchmark, not a test: `check --watch` from save to verdict, beside `python -c "import mcp"`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from shelf.workbook.layout import lay_out

# It fails only the last check, so that all of them run and the watcher stays.
ATTEMPT = "def split_name(name):\n    return name.partition('__')[::2]\n"


def measure(saves=7):
    """The median seconds from a save to its verdict, and to import mcp."""
    verdicts, imports = [], []
    command = [sys.executable, "-m", "shelf", "check", "split_name", "--watch", "--json"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        lay_out(Path(folder))
        copy = Path(folder, "mine", "02_many_servers", "split_name.py")
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as watcher:
            try:
                watcher.stdout.readline()
                for save in range(saves):
                    time.sleep(2)  # the learner reads the verdict and edits
                    start = time.perf_counter()
                    copy.write_text(f"{ATTEMPT}# {save}\n", encoding="utf-8")
                    assert b"ValueError" in watcher.stdout.readline()
                    verdicts.append(time.perf_counter() - start)
            finally:
                watcher.kill()
    for _ in range(saves):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import mcp"], check=True)
        imports.append(time.perf_counter() - start)
    return median(verdicts), median(imports)


if __name__ == "__main__":
    verdict, importing = measure()
    print(f"save to verdict {verdict:.3f} s, import mcp {importing:.3f} s, ratio {verdict / importing:.2f}")
