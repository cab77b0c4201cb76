"""Checks an exercise each time that it is saved, and moves on when it passes."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import watchfiles

from shelf.workbook.course import Exercise
from shelf.workbook.exercises.checking import Checker, Verdict
from shelf.workbook.exercises.copies import make_copies
from shelf.workbook.exercises.progress import Progress


def watch(exercises: Sequence[Exercise], progress: Progress) -> Iterator[Verdict]:
    """Give a verdict on the current exercise, then one for each save, until all of these pass."""
    make_copies(exercises, progress.folder)
    stamps = {exercise: progress.stamp(exercise) for exercise in exercises}
    verdicts = {verdict.exercise: verdict for verdict in progress.check(exercises)}
    current = progress.current(exercises)
    if current is None:
        yield from verdicts.values()
        return
    # Events only say when to look. Comparing contents copes with editors that save by renaming, and the
    # timeout with shared folders that send no events.
    wake_ups = watchfiles.watch(
        progress.folder, step=10, debounce=100, rust_timeout=300, yield_on_timeout=True
    )
    with closing(Checker()) as checker, closing(wake_ups):
        checker.warm_up(current)
        yield verdicts[current]
        for _ in wake_ups:
            for exercise in exercises:
                if (stamp := progress.stamp(exercise)) in (None, stamps[exercise]):
                    continue
                stamps[exercise] = stamp
                verdict = verdicts[exercise] = checker.check_copy(exercise, progress.folder)
                progress.remember(verdict, stamp)
                progress.move_to(exercise)
                yield verdict
                if (current := progress.current(exercises)) is None:
                    return
                # Each save gets a new child, so that nothing is left over from the last attempt.
                checker.close()
                checker.warm_up(current)
                if verdict.passed and current != exercise:
                    progress.move_to(current)
                    yield verdicts[current]
