"""A server can ask the person a question in the middle of a call. The host must not answer for them.

`await ask_person(question)` gives a dict of the fields that they filled in, or None if they decline.
When nobody is there, `ask_person` itself is None. Ask once, and return the tuple (action, content):

    they answer {"degrees": 180}                   -> ("accept", {"degrees": 180})
    they agree to a form that has no fields: {}    -> ("accept", {})
    they decline                                   -> ("decline", None)
    nobody is there, even if the form has defaults -> ("decline", None)
"""

from typing import Literal

from shelf.host.questions import AskPerson, Question
from shelf.host.tool import Json


async def reply_to(
    question: Question, ask_person: AskPerson | None
) -> tuple[Literal["accept", "decline"], Json | None]:
    answer = ask_person and await ask_person(question)
    return "decline" if answer is None else "accept", answer
