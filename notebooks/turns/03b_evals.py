from pydantic import ValidationError

from shelf.agent.models import open_model
from shelf.workbook.evals import run_suite
from shelf.workbook.evals.cases import Case
from shelf.workbook.turns import expect

# The practice model does as it is told, so another request makes it play a model that misbehaves.
BEHAVIOURS = [
    ("eats 2 cookies", "Eat 2 cookies.", True),
    ("calls nothing", "Hello.", False),
    ("eats all 10", "Eat 10 cookies.", False),
    ("eats 2, and then 2 more", "Eat 2 cookies, then eat 2 cookies.", False),
    ("eats 2, adds 5 and eats 5", "Eat 2 cookies, then add 5 cookies, then eat 5 cookies.", False),
    ("counts, and then eats 2", "Count the cookies, then eat 2 cookies.", True),
]


async def my_case(my_case, suite, host):
    try:
        case = Case.model_validate(my_case)
    except ValidationError as error:
        fault = error.errors()[0]
        expect(False, f"Look at `{'.'.join(map(str, fault['loc'])) or 'my_case'}`: {fault['msg']}.")
    async with open_model("practice") as model:
        for behaviour, ask, is_right in BEHAVIOURS:
            played = suite.model_copy(update={"cases": [case.model_copy(update={"ask": ask})]})
            [run] = (await run_suite(played, host, model)).runs
            if is_right:
                expect(run.passed, f"It fails a model that {behaviour}. {' '.join(run.problems)}")
            else:
                expect(not run.passed, f"It passes a model that {behaviour}.")
