"""People see one entry for `search`, though two servers offer it. Which server takes which parameter?

`tools` share a name. Each has `.server_id` and `.input_schema`, a dict in which "properties" maps a
parameter's name to its schema, and "required" lists names. Either key may be missing.

Return a dict from each parameter's name, in the order that they first appear, to
`Parameter(schemas, required_by)`. `schemas` maps the id of each server that takes it to that server's
schema for it. `required_by` lists the ids of the servers that require it.

    a takes query (required); b takes query and lang
        -> {"query": Parameter({"a": a_query, "b": b_query}, ["a"]), "lang": Parameter({"b": b_lang}, [])}
"""

from collections.abc import Sequence

from shelf.host.merged import Parameter
from shelf.host.tool import Tool


def merge_parameters(tools: Sequence[Tool]) -> dict[str, Parameter]:
    takes = {t.server_id: t.input_schema.get("properties", {}) for t in tools}
    needs = {t.server_id: t.input_schema.get("required", []) for t in tools}
    return {
        name: Parameter({s: takes[s][name] for s in takes if name in takes[s]}, [s for s in needs if name in needs[s]])
        for properties in takes.values()
        for name in properties
    }
