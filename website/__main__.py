"""Build the website, the slides and the handout. No notebook is run."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from shelf.errors import ShelfError
from shelf.files import Record
from website import ROOT
from website.markup import PAGE, html
from website.navigation import core_notebooks
from website.pages import write_pages
from website.slides import deck

RECORD = ".website.json"  # the files that the last build wrote
HANDOUT = ROOT / "website/handout.md"


def build(pages: Path, site: Path) -> None:
    if not find_spec("sphinx"):
        raise ShelfError("Sphinx is not installed. Run: uv run --group site python -m website")
    write_pages(pages)
    options = ["--quiet", "--fail-on-warning", "--conf-dir", str(ROOT / "website")]
    options += ["--doctree-dir", str(pages / ".doctrees")]
    if subprocess.run([sys.executable, "-m", "sphinx", *options, str(pages), str(site)]).returncode:
        raise ShelfError("The website was not built. Mend what Sphinx names above, and try again.")
    body = html(HANDOUT.read_text(encoding="utf-8"))
    handout = PAGE.format(title="Handout", static="_static", kind="handout", body=body)
    (site / "handout.html").write_text(handout, encoding="utf-8")
    (site / "slides").mkdir()
    for notebook in core_notebooks():
        (site / "slides" / f"{notebook.stem}.html").write_text(deck(notebook), encoding="utf-8")


def files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def replace_build(site: Path, folder: Path) -> None:
    """Only the last build's files are deleted. Whatever a person has put beside them stays."""
    record = Record(folder / RECORD)
    for name in files_in(folder).intersection(record.get("files", list)):
        (folder / name).unlink()
    record.update({"files": sorted(files_in(site))})
    shutil.copytree(site, folder, dirs_exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m website", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "_site", help="default: _site")
    folder = parser.parse_args().folder
    try:
        if folder.exists() and any(folder.iterdir()) and not (folder / RECORD).exists():
            raise ShelfError(f"{folder} holds files, and no earlier build. Name a new or empty folder.")
        with tempfile.TemporaryDirectory() as work:
            build(Path(work, "pages"), Path(work, "site"))
            replace_build(Path(work, "site"), folder)
    except (ShelfError, OSError) as error:
        sys.exit(str(error))
    print(f"Built. Open {(folder / 'index.html').resolve().as_uri()}")


if __name__ == "__main__":
    main()
