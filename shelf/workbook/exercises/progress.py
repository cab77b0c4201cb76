"""Where a learner is: what passes, which stage or exercise they are on, and how many hints they have had."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from shelf.files import Record
from shelf.paths import digest
from shelf.workbook.course import BY_ID, CORE_LESSONS, EXERCISES, Exercise
from shelf.workbook.exercises.checking import Checker, ExerciseVerdict
from shelf.workbook.exercises.loading import is_started, make_copies
from shelf.workbook.stages import CORE, STAGES, Stage, with_needs

STATE_FILE = ".progress.json"


class Progress:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._record = Record(folder / STATE_FILE)
        self._checker = Checker()

    def check(self, exercises: Sequence[Exercise]) -> list[ExerciseVerdict]:
        """Make any copies that are missing, check them, and move to the first that needs work."""
        make_copies(exercises, self.folder)
        verdicts = self._check(exercises)
        unsolved = [verdict.exercise for verdict in verdicts if not verdict.passed]
        unsolved = [exercise for exercise in unsolved if not exercise.side_trip] or unsolved
        begun = [exercise for exercise in unsolved if is_started(exercise, self.folder)]
        candidates = begun or unsolved or [exercises[-1]]
        if self._last_worked_on not in candidates:
            self.move_to(candidates[0])
        return verdicts

    def watch(self, exercises: Sequence[Exercise]) -> Iterator[ExerciseVerdict]:
        """Give a verdict on the next exercise, then one for each save, until all of these pass."""
        import watchfiles

        make_copies(exercises, self.folder)
        digests = {exercise: self._digest(exercise) for exercise in exercises}
        verdicts = {verdict.exercise: verdict for verdict in self.check(exercises)}
        upcoming = self.upcoming(exercises)
        if upcoming is None:
            yield from verdicts.values()
            return
        # Events only say when to look. Comparing contents copes with editors that save by renaming, and the
        # timeout with shared folders that send no events.
        wake_ups = watchfiles.watch(
            self.folder, step=10, debounce=100, rust_timeout=300, yield_on_timeout=True
        )
        with closing(self._checker), closing(wake_ups):
            yield verdicts[upcoming]
            self._checker.check(upcoming, upcoming.starter)  # so that the imports are done before the save
            for _ in wake_ups:
                for exercise in exercises:
                    if (latest := self._digest(exercise)) in (None, digests[exercise]):
                        continue
                    digests[exercise] = latest
                    [verdicts[exercise]] = self._check([exercise])
                    self.move_to(exercise)
                    yield verdicts[exercise]
                    upcoming = self.upcoming(exercises) if verdicts[exercise].passed else exercise
                    if upcoming is None:
                        return
                    if upcoming != exercise:
                        self.move_to(upcoming)
                        yield verdicts[upcoming]
                    self._checker.check(upcoming, upcoming.starter)

    def catch_up(self) -> None:
        """Check the files that have changed since they were last checked."""
        started = [exercise for exercise in EXERCISES if is_started(exercise, self.folder)]
        self._check([exercise for exercise in started if self._remembered(exercise) is None])

    def is_solved(self, exercise: Exercise) -> bool:
        return bool(self._remembered(exercise))

    def upcoming(self, among: Sequence[Exercise] = EXERCISES) -> Exercise | None:
        """The first unsolved exercise from where the learner last worked. Side trips come after the rest."""
        start = EXERCISES.index(self._last_worked_on or EXERCISES[0])
        onwards = sorted(EXERCISES[start:] + EXERCISES[:start], key=lambda exercise: exercise.side_trip)
        return next((e for e in onwards if e in among and not self.is_solved(e)), None)

    def current(self) -> Exercise | None:
        """The exercise that the learner is on. It can be a side trip that they chose."""
        last = self._last_worked_on
        return last if last and not self.is_solved(last) else self.upcoming()

    def in_hand(self) -> Exercise | Stage | None:
        """What was graded or checked last, if it did not pass."""
        if stage := STAGES.get(self._record.get("current stage", str)):
            return None if self.has_passed(stage) else stage
        exercise = self._last_worked_on
        return None if exercise is None or self.is_solved(exercise) else exercise

    def move_to(self, exercise: Exercise) -> None:
        self._record.update({"current": exercise.id, "current stage": None})

    def has_passed(self, stage: Stage) -> bool:
        """When it was last graded. Grading takes too long to do unasked."""
        return self._record.get(f"stage {stage.id}", bool)

    def remember_stages(self, passed: Mapping[Stage, bool]) -> None:
        current = min(passed, key=passed.__getitem__)  # the first that failed, if any did
        self._record.update({f"stage {s.id}": passed[s] for s in passed} | {"current stage": current.id})

    def begin(self, stages: Sequence[Stage]) -> None:
        self._record.update({f"begun {stage.project}": True for stage in stages if stage not in CORE})

    def route(self) -> list[Stage]:
        """The core, and each later project of which the learner has asked for a stage, or passed one.

        A stage that another project needs comes with that project, and passing it does not begin its own.
        """
        stages = STAGES.values()
        passed = [s for s in stages if self.has_passed(s) and not any(s.id in each.needs for each in stages)]
        begun = {s.project for s in stages if s in passed or self._record.get(f"begun {s.project}", bool)}
        return with_needs([stage for stage in stages if stage in CORE or stage.project in begun])

    def next_stage(self) -> Stage | None:
        return next((stage for stage in self.route() if not self.has_passed(stage)), None)

    def next_lesson(self) -> str:
        """The next stage's lesson or, with none left, the core's ending."""
        stage = self.next_stage()
        return stage.lesson if stage else CORE_LESSONS[-1]

    def has_finished(self, lesson: str) -> bool:
        """Whether a lesson teaches some stages, and they all pass."""
        stages = [stage for stage in STAGES.values() if stage.lesson == lesson]
        return bool(stages) and all(map(self.has_passed, stages))

    def hints_seen(self, exercise: Exercise | Stage) -> int:
        return max(0, self._record.get(f"hints {exercise.id}", int))

    def set_hints_seen(self, exercise: Exercise | Stage, count: int) -> None:
        self._record.update({f"hints {exercise.id}": count})

    @property
    def _last_worked_on(self) -> Exercise | None:
        return BY_ID.get(self._record.get("current", str))

    def _digest(self, exercise: Exercise) -> str | None:
        """Changes with the copy or its checks. Take it before a check, since a save may come meanwhile."""
        try:
            content = exercise.copy_in(self.folder).read_bytes()
        except OSError:
            return None
        return digest(content + exercise.checks.read_bytes())

    def _remembered(self, exercise: Exercise) -> bool | None:
        passed = self._record.get(f"verdict {exercise.id}", dict).get(self._digest(exercise))
        return passed if isinstance(passed, bool) else None

    def _check(self, exercises: Sequence[Exercise]) -> list[ExerciseVerdict]:
        digests = [self._digest(exercise) for exercise in exercises]
        with closing(self._checker):  # the next attempt gets a new child, with nothing left over from this
            verdicts = [self._checker.check_copy(exercise, self.folder) for exercise in exercises]
        pairs = zip(verdicts, digests, strict=True)
        self._record.update({f"verdict {v.exercise.id}": {str(key): v.passed} for v, key in pairs})
        return verdicts
