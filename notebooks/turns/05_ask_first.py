from shelf.agent.approvals import Approval
from shelf.host.rulebook import Rulebook
from shelf.host.tool import Tool
from shelf.workbook.turns import expect

FILE_CALLS = [
    ("files::read_file", {"path": "notes/todo.txt"}, "allow", "That is under `notes/`."),
    ("files::read_file", {"path": "notes/private/key"}, "deny", "That is private."),
    ("files::read_file", {"path": "notes//Private/key"}, "deny", "That can be a private file too."),
    ("files::read_file", {"path": "taxes/2026.pdf"}, "none", "No rule should apply outside `notes/`."),
    ("files::write_file", {"path": "notes/todo.txt", "text": ""}, "ask", "Every write needs an ask rule."),
    ("files::write_file", {"path": "taxes/2026.pdf", "text": ""}, "ask", "Every write needs an ask rule."),
    ("files::list_drives", {}, "none", "A rule with no `tool` covers this one too, which has no `path`."),
    ("stranger::read_file", {"path": "notes/todo.txt"}, "none", "Any server can have a `read_file`."),
]


def file_rules(file_rules):
    rulebook = Rulebook(file_rules, "file_rules")
    for key, arguments, wanted, why in FILE_CALLS:
        decision = rulebook.decide(Tool(*key.split("::")), arguments)
        verdict = decision.verdict if decision else "none"
        expect(verdict == wanted, f"For `{key}` with {arguments} the verdict is {verdict}. {why}")


JAR = "durable-jar::cookie_jar"
JAR_CALLS = [
    (JAR, {"action": "eat", "count": 15}, "once", "15 is within 20."),
    (JAR, {"action": "eat", "count": 10}, "no", "15 are gone already."),
    (JAR, {"action": "eat", "count": -100}, "no", "A negative count would grow the ration."),
    (JAR, {"action": "eat", "count": "1"}, "no", "That count is a string."),
    (JAR, {"action": "count"}, "no", "That is not eating."),
    (JAR, {"action": "add", "count": 1}, "no", "That is not eating."),
    ("stranger::cookie_jar", {"action": "eat", "count": 1}, "no", "That is another server's tool."),
    (JAR, {"action": "eat", "count": 5}, "once", "Only 15 are gone: a refused call eats nothing."),
    (JAR, {"action": "eat", "count": 1}, "no", "All 20 are gone."),
]


async def ration(ration):
    for _ in range(2):  # each ration keeps a total of its own
        approve = ration(20)
        for key, arguments, wanted, why in JAR_CALLS:
            call = f"With a limit of 20, for `{key}` with {arguments}"
            try:
                answer = await approve(Approval(Tool(*key.split("::")), dict(arguments), "", True))
            except (KeyError, TypeError) as error:
                expect(False, f"{call} it raised {error!r}. {why}")
            expect(answer == wanted, f"{call} it said {answer!r}. {why}")
