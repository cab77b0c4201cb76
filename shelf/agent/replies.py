"""One request to a model: streamed, tried again where that can help, and with each failure put into words.

The SDK's own retries are unseen, and miss an overload that arrives in mid-stream. So they are off here.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from shelf.agent.history import is_thinking
from shelf.agent.models import HOW_TO_SET_A_KEY, Model, ModelError
from shelf.host.secrets import Secret, Secrets
from shelf.host.tool import Json

Listener = Callable[[str], None]

MAX_TOKENS = 16_000
CACHE = {"type": "ephemeral"}
SENTENCE_ENDS = (".", "!", "?", ":", "```")
NOTICE_SECONDS = 20.0
SILENT_SECONDS = 300.0  # with not even a ping. A local model can read for minutes before its first word
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 60.0
STILL_WAITING = "Still waiting for"
TRANSIENT_ERRORS = ("overloaded_error", "api_error", "rate_limit_error")
MAX_NAMES = 100  # of tools, in a reminder
NEEDS_WORKSPACE = (
    "This key is not tied to a workspace. Make one that is, at https://platform.claude.com, or set\n"
    'ANTHROPIC_CUSTOM_HEADERS to "anthropic-workspace-id: ID", with the id of your workspace.'
)
NO_MESSAGES_API = (
    "It must serve /v1/messages; OpenAI's /v1/chat/completions won't do. Check the address, or update it."
)

# What to tell the person when a request ended for any reason but a finished answer.
ENDINGS = {
    "max_tokens": "The reply was cut off at its token limit.",
    "refusal": "The model declined to go on, so this request was taken out of the conversation.",
    "model_context_window_exceeded": "The reply was cut off, because the model's context was full.",
    "empty": "The model's reply was empty, twice. An endpoint may drop a call whose name is misspelled.",
    "schema_enforcement_failed": "The model's calls did not fit their schemas, so they were not run.",
}


def build_request(model: Model, messages: list[Json], tools: list[Json], system: str | None = None) -> Json:
    """Two cache marks: one after the tools, which conversations share, and one that follows the history."""
    request: Json = {"model": model.id, "max_tokens": MAX_TOKENS, "cache_control": CACHE}
    if system:
        request["system"] = system
    if tools:
        last = max(n for n, tool in enumerate(tools) if not tool.get("defer_loading"))
        request["tools"] = [*tools[:last], tools[last] | {"cache_control": CACHE}, *tools[last + 1 :]]
    return request | {"messages": list(messages)}


async def fetch_reply(
    model: Model,
    request: Json,
    on_text: Listener = lambda text: None,
    on_notice: Listener = lambda text: None,
    on_retry: Listener = lambda failure: None,
) -> Json:
    """The reply as plain data: `content`, `stop_reason` and `usage`."""
    import anthropic
    import httpx2

    try:
        return await with_retries(model, request, on_text, on_notice, on_retry)
    except anthropic.APIStatusError as error:
        raise refusal(model, error.status_code, error.body) from None
    except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
        if is_silence(error):
            what = f"Nothing came from {model.label} for {SILENT_SECONDS:g} s."
        else:
            what = f"The connection to {model.label} failed."
        raise ModelError(f"{what}\nCheck the address and the network, then try again.") from None
    except anthropic.AnthropicError as error:
        raise ModelError(f"The request to {model.label} failed: {error}") from None
    except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        # How the SDK fails on a stream that is not in the Messages format.
        raise ModelError(f"The reply from {model.label} is not in the Messages API's format.") from error


async def stream(model: Model, request: Json, on_text: Listener, on_notice: Listener) -> Json:
    """One try."""
    from anthropic import Timeout

    client = model.client.with_options(max_retries=0, timeout=Timeout(SILENT_SECONDS, connect=10))
    progress = asyncio.Event()
    reporting = asyncio.create_task(report_waits(model, progress, on_notice))
    try:
        async with client.messages.stream(**request) as events:
            async for event in events:
                if event.type == "content_block_start" and event.content_block.type == "text":
                    before = events.current_message_snapshot.content[:-1]
                    if gap := gap_after([block.to_dict(warnings=False) for block in before]):
                        on_text(gap)
                elif event.type == "text":
                    progress.set()
                    on_text(event.text)
            reply = (await events.get_final_message()).to_dict(warnings=False)
    finally:
        reporting.cancel()
    if not reply.get("stop_reason"):
        raise ModelError(f"The reply from {model.label} broke off, so none of its calls were run. Try again.")
    return reply


def gap_after(blocks: list[Json]) -> str:
    """Each text block is a paragraph, but for those that split a sentence, as citations do."""
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    if not any(texts):
        return ""
    return "\n\n" if blocks[-1]["type"] != "text" or texts[-1].endswith(SENTENCE_ENDS) else ""


def text_of(blocks: list[Json]) -> str:
    """All that a reply says, as it was streamed."""
    return "".join(
        gap_after(blocks[:n]) + block["text"] for n, block in enumerate(blocks) if block["type"] == "text"
    )


def sendable(reply: Json) -> Json:
    """The reply without what the API would refuse to take back. Thinking stays exactly as it came."""
    content = [block for block in reply["content"] if block["type"] != "text" or block["text"].strip()]
    stop_reason = reply["stop_reason"]
    last = content[-1] if content else {}
    if stop_reason in ENDINGS and last.get("type") == "thinking" and not last.get("signature"):
        content.pop()  # cut off before it was signed
    if stop_reason != "pause_turn" and all(map(is_thinking, content)):
        content = []  # the API may refuse a message that holds nothing else
    if stop_reason in ("tool_use", "end_turn"):  # other endpoints mix these two up
        stop_reason = "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"
    if stop_reason == "end_turn" and not content:
        stop_reason = "empty"
    return {"content": content, "stop_reason": stop_reason}


def stop_problem(stop_reason: str, details: Json | None) -> str | None:
    if stop_reason in ("end_turn", "stop_sequence"):
        return None
    why = ": ".join(str(details[key]) for key in ("category", "explanation") if details and details.get(key))
    ending = ENDINGS.get(stop_reason, f"The model stopped: {stop_reason}.")
    return f"{ending} The API's reason: {why}" if why else ending


def refusal(model: Model, status: int, body: Any) -> ModelError:
    if status == 401:
        how = "Set SHELF_API_KEY to a key for that endpoint." if model.endpoint else HOW_TO_SET_A_KEY
        return ModelError(f"The API key for {model.label} was refused (HTTP 401).\n{how}", status)
    error = body.get("error", body) if isinstance(body, dict) else body
    message = str(error.get("message", error) if isinstance(error, dict) else error)
    reason = Secrets(map(Secret, model.keys)).mask_error(message)[:1000]
    if status in (404, 405, 501) and "model" not in reason.lower():  # else it is the model that is missing
        what = f"The endpoint for {model.label} has no Messages API (HTTP {status})."
        return ModelError(f"{what}\n{NO_MESSAGES_API}", status)
    if status == 200:
        return ModelError(f"The reply from {model.label} broke off, so none of its calls were run: {reason}")
    cure = f"\n{NEEDS_WORKSPACE}" if "anthropic-workspace-id" in reason else ""
    return ModelError(
        f"The request to {model.label} was refused (HTTP {status}): {reason}{cure}", status, reason
    )


# Waiting, and trying again


async def with_retries(
    model: Model, request: Json, on_text: Listener, on_notice: Listener, on_retry: Listener
) -> Json:
    for retry in range(model.client.max_retries):
        try:
            return await stream(model, request, on_text, on_notice)
        except Exception as error:
            if (pause := pause_after(error, FIRST_PAUSE_SECONDS * 4**retry)) is None:
                raise
            on_retry(failure := f"No whole reply came from {model.label}: {cause_of(error)}.")
            on_notice(f"{failure} Asking again in {pause:g} s.")
            await asyncio.sleep(pause)
    return await stream(model, request, on_text, on_notice)


async def report_waits(model: Model, progress: asyncio.Event, on_notice: Listener) -> None:
    while True:
        progress.clear()
        await asyncio.sleep(NOTICE_SECONDS)
        if not progress.is_set():
            on_notice(f"{STILL_WAITING} {model.label}.")


def cause_of(error: Exception) -> str:
    if (status := getattr(error, "status_code", None)) is None:
        return "the connection failed"
    return "it broke off with an error" if status == 200 else f"it answered HTTP {status}"


def pause_after(error: Exception, usual: float) -> float | None:
    """How long to wait before trying again. None if that would not help."""
    import anthropic

    if not isinstance(error, anthropic.APIStatusError):
        return usual if isinstance(error, anthropic.APIConnectionError) and not is_silence(error) else None
    status, headers = error.status_code, error.response.headers
    is_transient = (
        error.type in TRANSIENT_ERRORS if status == 200 else status in (408, 409, 429) or status >= 500
    )
    if not is_transient or headers.get("x-should-retry") == "false":
        return None
    pause = float(asked) if (asked := headers.get("retry-after", "")).isdecimal() else usual
    return pause if pause <= LONGEST_PAUSE_SECONDS else None


def is_silence(error: Exception) -> bool:
    from httpx2 import ReadTimeout

    return isinstance(error, ReadTimeout) or isinstance(error.__cause__, ReadTimeout)


async def ask_again_if_empty(
    ask: Callable[[], Awaitable[Json]],
    messages: list[Json],
    tools: list[Json],
    on_notice: Listener,
) -> Json:
    """Some endpoints drop a call whose name is misspelled. `ask` must send `messages` as they then stand."""
    reply = await ask()
    if reply["stop_reason"] != "empty":
        return reply
    on_notice("The model's reply was empty. Asking once more.")
    messages.append(reminder(tools))
    try:
        reply = await ask()
    finally:
        # Left in, it would have the model apologise and call again. But thinking is bound to it.
        if not any(map(is_thinking, reply["content"])):
            messages.pop()
    return reply


def reminder(tools: list[Json]) -> Json:
    names = [tool["name"] for tool in tools if not tool.get("defer_loading")]
    is_short = 0 < len(names) == len(tools) <= MAX_NAMES
    exact = f" The exact names are: {', '.join(names)}." if is_short else ""
    said = f"[Your reply was empty, perhaps because a tool's name was misspelled.{exact} Try again.]"
    return {"role": "user", "content": said}
