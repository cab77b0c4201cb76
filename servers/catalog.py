"""A crowded server: the made-up back office of a bakery, with as many tools as you ask for.

Each tool is an action on a kind of record. The first 500 act on the records themselves, and the rest on
their parts, such as an invoice's comments. A smaller catalog is always the start of a larger one.
"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.tools import Tool, ToolResult
from jsonschema import Draft202012Validator

from shelf.toys import read_options, serve

# A kind of record, and what it is.
RECORDS = {
    "invoice": "a bill sent to a buyer, with its lines, tax and due date",
    "refund": "money paid back after a purchase went wrong",
    "expense": "money that a member of staff spent and wants repaid",
    "budget": "the planned spending of one team for one quarter",
    "payout": "a transfer of the day's takings to the bank",
    "customer": "a person or business that buys from the bakery",
    "lead": "a possible buyer whom the sales team has yet to win",
    "quote": "a price offered for a large or unusual job",
    "contract": "a signed agreement, with its terms and renewal date",
    "coupon": "a code that takes money off at the till",
    "order": "a purchase that is waiting to be made up and handed over",
    "shipment": "a parcel on its way, with its carrier and tracking number",
    "route": "the stops that one driver makes in a morning",
    "vehicle": "a van or cargo bike, with its mileage and insurance",
    "pallet": "a stack of goods at a known place in the warehouse",
    "recipe": "the quantities and steps for making one kind of bread or cake",
    "ingredient": "a raw material such as flour, with the amount in stock",
    "allergen": "a substance such as nuts that has to be declared",
    "batch": "one run of dough, traced from the mixer to the counter",
    "supplier": "a mill, dairy or farm that the bakery buys from",
    "employee": "a member of staff, with their role and start date",
    "shift": "a stretch of working hours on the rota",
    "timesheet": "the hours that someone worked in one week",
    "payslip": "a statement of one month's wages and deductions",
    "vacancy": "an open job that people can apply for",
    "ticket": "a question or problem sent to the help desk",
    "complaint": "a report from an unhappy buyer, and what was done about it",
    "review": "a public rating from one to five stars",
    "survey": "a set of questions sent out after a visit",
    "article": "a page of advice in the help centre",
    "campaign": "a run of advertising with a goal and an end date",
    "newsletter": "an email sent to everyone on the mailing list",
    "subscriber": "someone who has agreed to receive marketing email",
    "photo": "a picture for the website or the shop window",
    "banner": "a notice across the top of the website",
    "meeting": "a calendar entry with a time, a room and guests",
    "task": "a piece of work with an owner and a deadline",
    "project": "a larger goal that groups related work",
    "document": "a file of text in the shared drive",
    "policy": "a rule that all staff have to read and accept",
    "inspection": "a hygiene visit, with its findings and score",
    "incident": "an accident or near miss at work",
    "repair": "work to mend a mixer, fridge or other machine",
    "sensor": "a device that measures temperature or humidity",
    "permit": "a licence from the council, with its expiry date",
    "store": "one of the shops, with its address and opening hours",
    "product": "something on sale, with its price and barcode",
    "menu": "what a cafe serves in one season",
    "reservation": "a table held for a party at a given time",
    "voucher": "a prepaid gift card, with its remaining balance",
}
PARTS = ["", "comment", "attachment", "reminder", "label", "template", "watcher", "approval", "link", "alert"]


def text(description: str, *choices: str) -> dict[str, Any]:
    return {"type": "string", "description": description} | ({"enum": list(choices)} if choices else {})


PARAMETERS = {
    "id": {"type": "integer", "minimum": 1, "description": "The number of the record."},
    "title": text("A short title, as people will see it."),
    "details": text("Anything else worth keeping, as plain text."),
    "owner": text("The user name of whoever is responsible."),
    "status": text("Only records in this state.", "draft", "active", "closed"),
    "limit": {"type": "integer", "minimum": 1, "maximum": 100, "description": "The most records to return."},
    "query": text("The words to look for."),
    "reason": text("Why, for the audit trail."),
    "format": text("The type of file.", "csv", "json", "pdf"),
}
# An action, what it does, and its parameters. The first parameter is required, except when listing.
ACTIONS = {
    "get": ("Get one {} by its number, with all of its fields.", ["id"]),
    "list": ("List {} records, newest first, a page at a time.", ["status", "owner", "limit"]),
    "search": ("Search {} records for words in their title or details.", ["query", "status", "limit"]),
    "create": ("Create a new {} as a draft, and return its number.", ["title", "details", "owner"]),
    "update": ("Update one {}. Fields that are left out keep their values.", ["id", "title", "details"]),
    "delete": ("Delete one {} for good. This can't be undone.", ["id", "reason"]),
    "archive": ("Archive one {}, so that it is kept but no longer shown.", ["id", "reason"]),
    "restore": ("Restore one {} that was put away earlier.", ["id", "reason"]),
    "assign": ("Assign one {} to a colleague, who is told by email.", ["id", "owner"]),
    "export": ("Export one {} as a file to download.", ["id", "format"]),
}
MOST_TOOLS = len(PARTS) * len(RECORDS) * len(ACTIONS)


class MadeUpTool(Tool):
    """Built from a schema, since making 5,000 tools from Python functions would take many seconds."""

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        for problem in Draft202012Validator(self.parameters).iter_errors(arguments):
            raise ToolError(problem.message)
        return ToolResult(f"Pretended to {self.name.replace('_', ' ')}: {json.dumps(arguments)}")


def every_tool() -> Iterator[Tool]:
    for part, record, action in product(PARTS, RECORDS, ACTIONS):
        subject = f"{record} {part}".strip()
        sentence, names = ACTIONS[action]
        yield MadeUpTool(
            name=f"{action} {subject}".replace(" ", "_"),
            description=f"{sentence.format(subject)} Each {record} is {RECORDS[record]}.",
            parameters={
                "type": "object",
                "properties": {name: PARAMETERS[name] for name in names},
                "required": [] if action == "list" else names[:1],
                "additionalProperties": False,
            },
        )


def catalog(size: int) -> FastMCP:
    # The schemas hold no references, so there is no need to search each one for them at every listing.
    return FastMCP("catalog", tools=list(islice(every_tool(), size)), dereference_schemas=False)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, default=500, metavar="N", help="how many tools (default: 500)")
    options = read_options(parser)
    if not 1 <= options.tools <= MOST_TOOLS:
        parser.error(f"--tools must be between 1 and {MOST_TOOLS}")
    serve(catalog(options.tools), options)
