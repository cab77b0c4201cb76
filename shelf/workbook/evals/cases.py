"""A case file: what it may hold, and reading one. A fault names the file, the case and the key."""

import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, ValidationError

from shelf.agent.budgets import Limits
from shelf.errors import ConfigError, UsageError
from shelf.host.config.files import parse, read_text
from shelf.host.curation import matches, unmatched
from shelf.host.rulebook import Rulebook
from shelf.host.tool import Json
from shelf.paths import lesson_files
from shelf.text import did_you_mean

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

FORMAT_VERSION = 1
DEFAULT_TURNS = 8  # fewer than a chat gets, since every case multiplies the bill
CASE_SECONDS = 120.0

CallOutcome = Literal["ok", "error", "refused"]  # "refused": the host never sent it
NonBlank = Annotated[str, StringConstraints(pattern=r"\S")]
Cookies = Annotated[int, Field(ge=0, le=1_000_000)]


class StrictModel(BaseModel):
    # A misspelt key would otherwise check nothing, and its case would pass.
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class CallPattern(StrictModel):
    """A description of a call. What it leaves out can be anything, but for the outcome."""

    tool: NonBlank
    arguments: dict[str, JsonValue] = {}
    outcome: CallOutcome = "ok"
    result: str | None = None
    result_has: NonBlank | None = None
    by: Literal["main", "sub-agent"] | None = None


class ExpectedCall(CallPattern):
    times: int = Field(default=1, ge=1, le=100)


class CaseLimits(StrictModel):
    turns: int | None = Field(default=None, ge=1, le=1_000)
    calls: int | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=1)
    seconds: float | None = Field(default=None, gt=0)


class Case(StrictModel):
    id: NonBlank
    ask: NonBlank
    calls: list[ExpectedCall] = Field(max_length=100)  # required, so that "no calls" is never an oversight
    may_call: list[CallPattern] = []
    ends: Literal["answer", "budget"] = "answer"
    jar: Cookies | None = None
    jar_after: Cookies | None = None
    limits: CaseLimits = CaseLimits()

    @property
    def expected(self) -> list[ExpectedCall]:
        return [call for call in self.calls for _ in range(call.times)]

    @property
    def jar_keys(self) -> list[str]:
        return [key for key in ("jar", "jar_after") if getattr(self, key) is not None]


class ToyEntry(StrictModel):
    args: list[str | int] = []
    includeTools: list[str] | None = None
    excludeTools: list[str] = []


class CaseFile(StrictModel):
    version: int
    about: str = ""
    labels: str = ""
    threshold: float = Field(default=1.0, ge=0, le=1)
    toys: dict[str, ToyEntry] | None = Field(default=None, min_length=1)
    rules: list[Any] = []
    limits: CaseLimits = CaseLimits()
    search: bool = False
    delegate: bool = False
    cases: list[Case] = Field(alias="case", min_length=1)


class Suite(CaseFile):
    """A case file, and the name that messages give it."""

    source: str

    def only(self, *globs: str) -> "Suite":
        """The cases whose ids fit any of the globs."""
        ids = [case.id for case in self.cases]
        for glob in unmatched(globs, ids):
            raise UsageError(f"{self.source} has no case that fits '{glob}'.{did_you_mean(glob, ids)}")
        return self.model_copy(update={"cases": [case for case in self.cases if matches(case.id, globs)]})

    def limits_of(self, case: Case) -> Limits:
        chosen = self.limits.model_dump(exclude_none=True) | case.limits.model_dump(exclude_none=True)
        return Limits(**{"turns": DEFAULT_TURNS} | chosen)

    def fault(self, case: Case | None, key: str, problem: str) -> UsageError:
        where = f", case '{case.id}'" if case else ""
        return UsageError(f"{self.source}{where}, key '{key}': {problem}")


DEFAULT_FILE = "03_curated_shelf.toml"
MAX_FILE_BYTES = 2**20
MAX_FAULTS_SHOWN = 5

TABLES: dict[str, type[StrictModel]] = {
    "case": Case,
    "calls": ExpectedCall,
    "may_call": CallPattern,
    "limits": CaseLimits,
    "toys": ToyEntry,
}
# Pydantic's own words for these speak of Python, and the reader wrote TOML.
WORDING = {
    "missing": "it is missing.",
    "model_type": "it should be a table, such as { key = value }.",
    "dict_type": "it should be a table, such as { key = value }.",
    "list_type": "it should be a list, in [square brackets].",
    "string_type": "it should be text, in quotes.",
    "string_pattern_mismatch": "it is blank.",
    "too_short": "it is empty.",
    "invalid-json-value": "JSON has no such value. Put it in quotes.",
}
ADVICE = {
    ("calls", "missing"): " Where no tool should be called, write: calls = []",
    ("case", "missing"): " Start each case with the line [[case]]",
    ("case", "list_type"): " Start each case with [[case]], in double brackets.",
}


def load_suite(file: str | os.PathLike[str] | None = None) -> Suite:
    """The cases in a file. With none: those of projects 01 to 04."""
    path = lesson_files(f"evals/{DEFAULT_FILE}")[0] if file is None else Path(os.path.expanduser(file))
    source = DEFAULT_FILE if file is None else str(file)
    try:
        written = parse(read_text(path, MAX_FILE_BYTES), is_toml=True)
    except ConfigError as error:
        raise UsageError(f"{source} {error}") from None
    version = written.get("version")
    if type(version) is not int or version < FORMAT_VERSION:
        raise UsageError(
            f"{source}, key 'version': a case file starts with the line: version = {FORMAT_VERSION}"
        )
    if version > FORMAT_VERSION:
        raise UsageError(
            f"{source} is in format {version}, and this One Shelf reads format {FORMAT_VERSION}. Upgrade it."
        )
    try:
        suite = Suite.model_construct(source=source, **dict(CaseFile.model_validate(written)))
    except ValidationError as error:
        raise UsageError(faults(error.errors(), written, source)) from None

    ids = Counter(case.id for case in suite.cases)
    for case in suite.cases:
        if ids[case.id] > 1:
            raise suite.fault(case, "id", "another case has the same id. Rename one.")
    Rulebook(suite.rules, source)  # read now, so that a fault in a rule names this file
    return suite


def faults(errors: list["ErrorDetails"], written: Json, source: str) -> str:
    # A misspelt key also leaves the right one missing, and the spelling is the cause.
    errors = [error for error in errors if error["type"] == "extra_forbidden"] or errors
    lines = [f"{source}, {place(error['loc'], written)}: {problem(error)}" for error in errors]
    more = [f"... and {len(lines) - MAX_FAULTS_SHOWN:,} more."] if lines[MAX_FAULTS_SHOWN:] else []
    return "\n".join(lines[:MAX_FAULTS_SHOWN] + more)


def place(steps: tuple[int | str, ...], written: Json) -> str:
    """Such as: case 'add-three', key 'calls[1].tool'. People count from one."""
    where = ""
    if steps[0] == "case" and len(steps) > 2 and isinstance(steps[1], int):
        name = written["case"][steps[1]].get("id")
        where = f"case '{name}', " if isinstance(name, str) and name.strip() else f"case {steps[1] + 1}, "
        steps = steps[2:]
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps)
    return f"{where}key '{key[1:]}'"


def problem(error: "ErrorDetails") -> str:
    *outer, key = map(str, error["loc"])
    if error["type"] != "extra_forbidden":
        wording = WORDING.get(error["type"], error["msg"].replace("Input", "it", 1) + ".")
        return wording + ADVICE.get((key, error["type"]), "")
    if outer and key in keys_of(CaseFile):
        return "it is a setting of the whole file. Move it above the first line that starts with [."
    known = keys_of(next((TABLES[step] for step in reversed(outer) if step in TABLES), CaseFile))
    return "there is no such key." + (did_you_mean(key, known) or f" The keys here are: {', '.join(known)}.")


def keys_of(table: type[StrictModel]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]
