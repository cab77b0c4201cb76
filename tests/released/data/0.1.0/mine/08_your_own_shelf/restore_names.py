"""Real servers have parameters such as `$filter`, which the API refuses. The host offers stand-ins.

The model's arguments come back with the stand-ins, and the server knows only its own names.
`renamed` maps a stand-in to the original. Return `value` with each such dict key put back, in dicts and
lists at any depth. Other keys and all values stay as they are. The conversation still holds `value`,
so don't change it.

    renamed = {"filter-1a": "$filter"}
    restore_names({"filter-1a": "x", "top": 3}, renamed)    -> {"$filter": "x", "top": 3}
    restore_names({"any": [{"filter-1a": "x"}]}, renamed)   -> {"any": [{"$filter": "x"}]}
"""

from collections.abc import Mapping
from typing import Any


def restore_names(value: Any, renamed: Mapping[str, str]) -> Any:
    import json
    rename = lambda pairs: {renamed.get(key, key): part for key, part in pairs}
    return json.loads(json.dumps(value), object_pairs_hook=rename)
