"""Print the table of figures.md: python benchmarks/run.py [--rounds N] [PART ...]

Each ratio compares two things measured in turn in the same run, so it means more than either time.
"""

import argparse
import os
import platform
import tempfile

import commands
import conversations
import gateway
import grading
import hand_ins
import library
import page

HEADINGS = "| What | Median | Against | Median | Ratio | Goal |\n|---|---|---|---|---|---|"
PARTS = {
    "commands": commands.rows,
    "conversations": conversations.rows,
    "gateway": gateway.rows,
    "grading": grading.rows,
    "hand-ins": hand_ins.rows,
    "library": library.rows,
    "page": page.rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}\n\n{HEADINGS}")
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHELF_HOME"] = home
        for part in options.parts or PARTS:
            for row in PARTS[part](options.rounds):
                print(row, flush=True)


if __name__ == "__main__":
    main()
