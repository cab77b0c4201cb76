"""A server's question to the person, which MCP calls elicitation."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from shelf.host.tool import Json


@dataclass(frozen=True)
class Question:
    server_id: str
    message: str
    schema: Json  # a flat object: the fields of the answer
    call_id: str | None = field(default=None, repr=False)  # None if the server left that unclear
    id: str = field(default_factory=lambda: secrets.token_hex(8), repr=False, compare=False)


class QuestionCancelled(Exception):
    """The person dismissed a question without saying yes or no."""


# Gives the filled-in fields, or None if the person declines. It may also raise QuestionCancelled.
AskPerson = Callable[[Question], Awaitable[Json | None]]
OpenUrl = Callable[[str], Awaitable[object]]  # shows the person a sign-in page


async def reply_to(
    question: Question, ask_person: AskPerson | None
) -> tuple[Literal["accept", "decline"], Json | None]:
    """The action and content to send. With nobody there we decline: a made-up answer would be consent."""
    if ask_person is None:
        return "decline", None
    answer = await ask_person(question)
    return ("decline", None) if answer is None else ("accept", answer)
