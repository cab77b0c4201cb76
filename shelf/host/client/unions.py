"""The Messages API takes no `anyOf`, `oneOf` or `allOf` at the top of a schema, so we merge the branches."""

from shelf.host.schemas import follow
from shelf.host.tool import Json

CHOICES = ("anyOf", "oneOf")
BRANCHING = {"$ref", "allOf", *CHOICES}


def flatten_top(schema: Json) -> Json:
    """One plain object that accepts whatever any branch did."""
    if BRANCHING.isdisjoint(schema):
        return schema
    variants: dict[str, dict[str, Json]] = {}
    required = gather(schema, schema, variants, followed=set())
    dropped = {*BRANCHING, "additionalProperties", "unevaluatedProperties"}
    flat = {keyword: value for keyword, value in schema.items() if keyword not in dropped}
    flat["properties"] = {
        name: {"anyOf": list(forms.values())} if len(forms) > 1 else next(iter(forms.values()))
        for name, forms in variants.items()
    }
    flat["required"] = sorted(required)
    # What the schema can no longer say, the model can still read.
    groups = [branch.get("required") for keyword in CHOICES for branch in schema.get(keyword, [])]
    if groups and all(groups):
        choice = "Give " + ", or ".join(" and ".join(group) for group in groups) + "."
        flat["description"] = f"{schema.get('description', '')} {choice}".strip()
    return flat


def gather(node: Json, root: Json, variants: dict[str, dict[str, Json]], followed: set[str]) -> set[str]:
    """Add the parameters of a node and its branches to `variants`. Returns those that are always required."""
    for name, form in node.get("properties", {}).items():
        variants.setdefault(name, {})[repr(form)] = form
    required = set(node.get("required", []))
    also = list(node.get("allOf", []))
    # Each reference is followed once, and only so many: they can form a circle or a very long chain.
    if (reference := node.get("$ref")) and reference not in followed and len(followed) < 100:
        followed.add(reference)
        if reference.split("/")[1:2] in (["$defs"], ["definitions"]) and reference.count("/") == 2:
            also.append(target if isinstance(target := follow(root, reference), dict) else {})
    for branch in also:
        required |= gather(branch, root, variants, followed)
    for keyword in CHOICES:
        if branches := [gather(branch, root, variants, followed) for branch in node.get(keyword, [])]:
            required |= set.intersection(*branches)
    return required
