from shelf.agent.approvals import Gate
from shelf.agent.budgets import Limits
from shelf.agent.conversation import Conversation
from shelf.agent.models import open_model
from shelf.host.questions import Question
from shelf.workbook.turns import expect

NEEDS_TWO = "Add 1 cookie, then add 2 cookies."
WANTS_MORE = ["Add 1 cookie and add 2 cookies and add 3 cookies.", "Check the oven."]


async def my_limits(my_limits, host):
    expect(isinstance(my_limits, Limits), "Keep it a `Limits(...)`.")
    async with open_model("practice") as model:
        for request in (NEEDS_TWO, *WANTS_MORE):
            conversation = Conversation(host, model, gate=Gate(host, allow=["*"]), limits=my_limits)
            answer = await conversation.ask(request)
            ran = sum(call.started for call in answer.calls)
            expect(ran <= 2, f'"{request}" ran {ran} calls in {answer.budget.used["turns"]} turns.')
            if request == NEEDS_TWO:
                expect(not answer.problem, f'"{request}" needs two calls, and was stopped. {answer.problem}')


def form(**types):
    return {"type": "object", "properties": {name: {"type": kind} for name, kind in types.items()}}


HOW_HOT = "How hot should the oven be for 12 cookies?"
NOT_AGREED = [
    (Question("kiln", HOW_HOT, form(degrees="integer")), "That is another server."),
    (Question("oven", "Throw the last batch away?", form()), "You agreed to no such thing."),
    (
        Question("oven", HOW_HOT, form(degrees="integer", leave_on="boolean")),
        "Its form also has a field called `leave_on`.",
    ),
]


async def standing_answer(standing_answer, host):
    for question, why in NOT_AGREED:
        answer = await standing_answer(question)
        expect(answer is None, f'`{question.server_id}` asked "{question.message}", and got {answer}. {why}')
    for count in (12, 30):
        baked = await host.dispatch("oven__bake", {"count": count}, ask_person=standing_answer)
        expect(baked.text == f"Baking {count} cookies at 180 degrees.", f"For {count} cookies: {baked.text}")
