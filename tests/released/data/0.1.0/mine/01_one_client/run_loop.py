"""The tool loop: ask the model, run what it calls, tell it what happened, and ask again.

`await ask_model(messages)` is one turn. It gives {"content": [...blocks], "stop_reason": "..."}.
After each turn, append {"role": "assistant", "content": <all of its content>} to `messages` itself.

- If the stop reason is "tool_use", append `await answer_calls(content, run_tool)` too, and go round again.
- For any other stop reason, run no tool, and return that reason.
- Take at most `max_turns` turns. If they run out, return "max_turns", with the last turn's calls answered.

    a model that calls a tool, then answers  -> "end_turn"; the roles are user, assistant, user, assistant
    a model that never stops calling         -> "max_turns"
"""

# ruff: noqa: F401 - the imports are there for you to use
from shelf.agent.loop import AskModel, RunTool, answer_calls
from shelf.host.tool import Json


async def run_loop(messages: list[Json], ask_model: AskModel, run_tool: RunTool, max_turns: int) -> str:
    while max_turns:
        max_turns -= 1
        reply = await ask_model(list(messages))
        messages += [{"role": "assistant", "content": reply["content"]}]
        if reply["stop_reason"] != "tool_use":
            return reply["stop_reason"]
        messages += [await answer_calls(reply["content"], run_tool)]
    return "max_turns"
