"""One Shelf: many MCP servers behind one host, which decides what a model can reach.

Every name that docs/library.md uses can be imported from here. Each is loaded at first use, since every toy
server and every check imports this package, and most need none of them.
"""

from importlib import import_module

__version__ = "0.2.0"

# __init__.pyi says the same to editors and type checkers.
_EXPORTS = {
    "agent.approvals": "Approval Gate",
    "agent.budgets": "Limits",
    "agent.conversation": "Answer Conversation",
    "agent.cost": "shelf_cost",
    "agent.events": "ConversationOpened HistoryChanged Notice ReplyFinished RequestFinished RequestStarted"
    " TextArrived TurnEnded TurnStarted as_json",
    "agent.models": "Model ModelError open_model",
    "agent.saved.saver": "Saver",
    "agent.saved.store": "Store",
    "errors": "AmbiguousTool ConfigError HiddenTool ServerUnavailable ShelfError UnknownTool",
    "gateway.server": "Gateway",
    "host.calls": "ApprovalNeeded Call CallDecided CallFinished CallProgressed CallStarted"
    " MessagePassed QuestionAnswered QuestionAsked ServerLogged",
    "host.config": "load_config server_from_text",
    "host.host": "Host",
    "host.questions": "Question QuestionCancelled",
    "host.results": "Result",
    "host.rulebook": "Rulebook",
    "host.tool": "Tool",
    "toys": "over_http toy",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'shelf' has no attribute {name!r}")
    return getattr(import_module(f"shelf.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
