"""Other ways to make the judge calls that harness_speed.py times, each as its docs describe it."""

import asyncio
import os
import sys
from typing import Literal

CONCURRENCY = 64


def pair(number: int) -> tuple[str, str, str]:
    """A question and two answers of about 600 characters."""
    words = "and so the reply goes on "
    return (
        f"Question {number}?",
        f"Old {number} {words * 24}",
        f"New {number} {words * (20 + number % 9)}",
    )


def prompt(number: int) -> str:
    return "Which answer is better?\n{}\nA: {}\nB: {}".format(*pair(number))


def litellm_instructor(calls: int, model: str) -> None:
    import instructor
    import litellm
    from pydantic import BaseModel

    class Scores(BaseModel):
        helpfulness: int

    class Verdict(BaseModel):
        reasoning: str
        a: Scores
        b: Scores
        winner: Literal["A", "B", "tie"]

    client = instructor.from_litellm(litellm.acompletion, mode=instructor.Mode.JSON_SCHEMA)
    waiting = iter(range(calls))

    async def worker() -> None:
        for number in waiting:
            messages = [{"role": "user", "content": prompt(number)}]
            await client.create(model=model, messages=messages, response_model=Verdict)

    async def main() -> None:
        await asyncio.gather(*(worker() for _ in range(CONCURRENCY)))

    asyncio.run(main())


def pydantic_evals(calls: int, model: str) -> None:
    from pydantic_ai.models import infer_model
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import LLMJudge

    async def echo(text: str) -> str:
        return text

    cases = [Case(name=str(number), inputs=prompt(number)) for number in range(calls)]
    name = model.replace("openai/", "openai-chat:").replace("anthropic/", "anthropic:")
    settings = {"max_tokens": 16_000}  # as ours. With more, it would stream Anthropic's replies
    grader = LLMJudge(rubric="A is better.", model=infer_model(name), model_settings=settings)
    dataset = Dataset(name="speed", cases=cases, evaluators=[grader])
    report = dataset.evaluate_sync(echo, max_concurrency=CONCURRENCY, progress=False)
    assert all(case.assertions for case in report.cases)


def inspect_ai(calls: int, model: str) -> None:
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes

    os.environ |= {"LOCAL_BASE_URL": os.environ["OPENAI_BASE_URL"], "LOCAL_API_KEY": "none"}
    samples = [Sample(input=prompt(number), target='"A"') for number in range(calls)]
    task = Task(dataset=samples, scorer=includes())
    name = model.replace("openai/", "openai-api/local/")
    (log,) = eval(task, model=name, max_connections=CONCURRENCY, display="none")
    assert log.status == "success"


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](int(sys.argv[2]), sys.argv[3])
