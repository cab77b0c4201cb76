"""Reading arguments by a tool's input schema."""

from collections.abc import Mapping
from typing import Any


def restore_names(value: Any, renamed: Mapping[str, str]) -> Any:
    """Arguments as the server expects them, with each renamed parameter under its own name again."""
    if renamed and isinstance(value, dict):
        return {renamed.get(name, name): restore_names(part, renamed) for name, part in value.items()}
    if renamed and isinstance(value, list):
        return [restore_names(part, renamed) for part in value]
    return value
