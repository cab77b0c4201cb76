"""What a shelf's definitions cost in tokens. A model reads them all again on every turn."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from shelf.agent.finding import deferred
from shelf.agent.models import Model, ModelError
from shelf.agent.replies import refusal
from shelf.host.search import SEARCH
from shelf.host.tool import Json, Tool, api_tool
from shelf.practice.tokens import estimate_tokens

ESTIMATE_INSTEAD = "For an estimate that needs no endpoint, leave out --model and --base-url."


@dataclass(frozen=True)
class ServerCost:
    id: str
    tools: int
    tokens: int


@dataclass(frozen=True)
class Cost:
    servers: list[ServerCost]  # the dearest first
    total: int
    search_mode: int  # before anything has been found
    is_estimate: bool


def estimate(definitions: Iterable[Json]) -> int:
    """By rule of thumb. A deferred tool is out of the model's view, so it costs nothing yet."""
    return sum(estimate_tokens(tool) for tool in definitions if not tool.get("defer_loading"))


async def shelf_cost(tools: Mapping[str, Tool], model: Model | None = None) -> Cost:
    """As the model's endpoint counts it. With no model, or the practice model, an estimate."""
    endpoint = None if model is None or model.is_practice else model

    async def count(definitions: list[Json]) -> int:
        return await count_request(endpoint, definitions) if endpoint else estimate(definitions)

    by_server: defaultdict[str, list[Json]] = defaultdict(list)
    for name, tool in tools.items():
        by_server[tool.server_id].append(api_tool(name, tool.description, tool.input_schema))
    everything = [definition for listed in by_server.values() for definition in listed]

    # An endpoint adds instructions of its own once there is any tool. They are no one server's doing,
    # so a server's cost is what it adds to a request that has a tool already.
    no_tools, one_tool = await count([]), await count([SEARCH])
    servers = [
        ServerCost(server_id, len(listed), await count([SEARCH, *listed]) - one_tool)
        for server_id, listed in by_server.items()
    ]
    return Cost(
        servers=sorted(servers, key=lambda server: -server.tokens),
        total=await count(everything) - no_tools,
        search_mode=await count(deferred(everything)) - no_tools,
        is_estimate=endpoint is None,
    )


async def count_request(model: Model, definitions: list[Json]) -> int:
    """The tokens of the shortest request that has these tools. No reply is written."""
    import anthropic

    request: Json = {"model": model.id, "messages": [{"role": "user", "content": "Hi"}]}
    if definitions:
        request["tools"] = definitions
    try:
        return int((await model.client.messages.count_tokens(**request)).input_tokens)
    except anthropic.NotFoundError:
        problem = f"{model.label} can't count tokens, or has no such model (HTTP 404)."
    except anthropic.APIStatusError as error:
        problem = str(refusal(model, error.status_code, error.body))
    except anthropic.APIConnectionError:
        problem = f"The connection to {model.label} failed."
    except (anthropic.AnthropicError, AttributeError, TypeError, ValueError):
        problem = f"{model.label} did not reply with a count."
    raise ModelError(f"{problem}\n{ESTIMATE_INSTEAD}")
