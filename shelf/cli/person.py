"""Asking the person at the terminal, without stopping the calls that are already under way."""

import asyncio
import json
import sys
import threading
from concurrent.futures import Future

from shelf.agent.approvals import Approval, Choice
from shelf.cli.output import err, indented
from shelf.cli.values import typed_value
from shelf.host.questions import Question
from shelf.host.tool import Json


class Person:
    def __init__(self) -> None:
        self.is_there = sys.stdin is not None and sys.stdin.isatty()
        self._reading: asyncio.Future[str] | None = None
        self._one_question = asyncio.Lock()
        self._held: list[tuple[str, str | None]] | None = None

    async def read_line(self, prompt: str) -> str | None:
        """None at the end of input. A read can't be cancelled, so the next prompt takes it over."""
        if self.is_there:
            err(prompt, "bold", end="")
        if self._reading is None or self._reading.done():
            line: Future[str] = Future()
            # A daemon thread, or Python would wait for Enter before it exits.
            threading.Thread(target=read_into, args=(line,), daemon=True).start()
            self._reading = asyncio.wrap_future(line)
        typed = await asyncio.shield(self._reading)
        return typed.strip() if typed else None

    def notice(self, text: str, style: str | None = None) -> None:
        """Print now, or after the open question, so that nothing gets between a call and its prompt."""
        if self._held is None:
            err(text, style)
        else:
            self._held.append((text, style))

    async def approve(self, approval: Approval) -> Choice:
        async with self:
            err(f"\n{approval.tool.key} needs approval: {approval.reason}.", "bold yellow")
            if approval.changes:
                err(indented(approval.changes))
            err(indented(json.dumps(approval.arguments, indent=2, ensure_ascii=False)))
            always = ", [a]lways" if approval.can_remember else ""
            typed = (await self.read_line(f"Allow it? [y]es{always}, [N]o: ") or "").lower()
        if typed in ("a", "always") and approval.can_remember:
            return "always"
        return "once" if typed in ("y", "yes") else "no"

    async def answer(self, question: Question) -> Json | None:
        async with self:
            err(f"\nThe server {question.server_id} asks:", "bold yellow")
            err(indented(question.message))
            if (await self.read_line("Go on and answer? [y]es, [N]o: ") or "").lower() not in ("y", "yes"):
                return None
            fields: Json = {}
            for name, schema in question.schema.get("properties", {}).items():
                try:
                    fields |= await self._field(name, schema, name in question.schema.get("required", ()))
                except EOFError:
                    return None
            return fields

    async def _field(self, name: str, schema: Json, required: bool) -> Json:
        from jsonschema import Draft202012Validator

        from shelf.host.client.repair import repair_schema
        from shelf.host.merged import type_name

        schema = repair_schema({"properties": {"field": schema}})[0]["properties"]["field"]
        schema.pop("pattern", None)  # written for JavaScript, so it is left for the server to check
        yes_or_no = (
            {"y": True, "yes": True, "n": False, "no": False} if schema.get("type") == "boolean" else {}
        )
        choices = "y/n" if yes_or_no else "/".join(options(schema)) or type_name(schema)
        while (
            typed := await self.read_line(f"  {schema.get('description', name)} ({choices}): ")
        ) is not None:
            if not typed and not required:
                return {}
            value = yes_or_no.get(typed.lower(), typed_value(typed, schema))
            problem = next(Draft202012Validator(schema).iter_errors(value), None)
            if problem is None:
                return {name: value}
            err(f"  {problem.message}")
        raise EOFError

    async def __aenter__(self) -> None:
        await self._one_question.acquire()
        self._held = []

    async def __aexit__(self, *error: object) -> None:
        held, self._held = self._held or [], None
        self._one_question.release()
        for text, style in held:
            err(text, style)


def options(schema: Json) -> list[str]:
    """What may be typed, where a field is a choice."""
    titled = [option for option in schema.get("oneOf", ()) if "const" in option]
    return [*map(str, schema.get("enum", ())), *(f"{o['const']} = {o.get('title', '')}" for o in titled)]


def read_into(line: "Future[str]") -> None:
    try:
        line.set_result(sys.stdin.readline())
    except (OSError, ValueError):
        line.set_result("")
