"""The exercises: the learner's copies, the checks, and the swap behind `run --mine`."""


def check(*names: str | int) -> None:
    """Check exercises from a notebook: `check("split_name")`, or `check(2)` for a whole project."""
    # Imported here, because every toy server of a `run --mine` imports this package.
    from shelf.errors import ShelfError
    from shelf.text import printable
    from shelf.workbook.course import select
    from shelf.workbook.exercises.progress import Progress
    from shelf.workbook.exercises.wording import report
    from shelf.workbook.folder import mine

    try:
        progress = Progress(mine())
        verdicts = progress.check(select(tuple(map(str, names))))
        text = report(verdicts, progress, relative_to=progress.folder.parent)
    except ShelfError as error:
        text = str(error)
    print(printable(text))
