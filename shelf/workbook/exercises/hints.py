"""Hints come one at a time: a nudge, then the idea, then nearly the code."""

from shelf.text import shelf_command
from shelf.workbook.course import Exercise
from shelf.workbook.exercises.progress import Progress


def hints_for(exercise: Exercise) -> list[str]:
    return exercise.hints.read_text(encoding="utf-8").strip().split("\n\n")


def next_hint(exercise: Exercise, progress: Progress) -> str:
    """The hints that the learner has had, and one more."""
    hints = hints_for(exercise)
    count = min(progress.hints_seen(exercise) + 1, len(hints))
    progress.set_hints_seen(exercise, count)
    given = [
        f"Hint {n} of {len(hints)} for {exercise.id}:\n{hint}" for n, hint in enumerate(hints[:count], 1)
    ]
    if count < len(hints):
        return "\n\n".join([*given, f"For another: {shelf_command('hint', exercise.id)}"])
    return "\n\n".join([*given, f"For the host's own answer: {shelf_command('solution', exercise.id)}"])
