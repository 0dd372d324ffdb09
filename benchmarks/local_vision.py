"""Measures a model on pictures that are drawn here, so that each right answer is known.

Run: python benchmarks/local_vision.py OUT [PICTURES] [MODEL]

The model first answers three questions about each picture. It then judges pairs of pictures, of
which one is what was asked for and the other has another colour. A second run reuses the replies.
"""

import json
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

import judge

MODEL = "local/HuggingFaceTB/SmolVLM-256M-Instruct"
COLOURS = ("red", "green", "blue", "yellow")
CORNERS = {"circle": 60, "square": 4, "triangle": 3}
NUMBERS = ("one", "two", "three", "four")
QUESTIONS = {
    "colour": "What colour are the shapes? Answer in one word.",
    "shape": "Are they circles, squares or triangles? Answer in one word.",
    "count": "How many shapes are there? Answer with a number.",
}


def draw_pictures(folder, count):
    """Yield the path of each picture, with its colour, its shape and how many it has of those."""
    chance = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        colour, shape = COLOURS[number % len(COLOURS)], list(CORNERS)[number % len(CORNERS)]
        places = chance.sample([(x, y) for x in (90, 256, 422) for y in (90, 256, 422)], 4)
        places = places[: chance.randint(1, 4)]
        picture = Image.new("RGB", (512, 512), "white")
        for place in places:
            ImageDraw.Draw(picture).regular_polygon((place, 70), CORNERS[shape], fill=colour)
        picture.save(path := folder / f"{number}.png")
        yield path, {"colour": colour, "shape": shape, "count": len(places)}


def names_it(task, answer):
    """Pass an answer that names the right colour, shape or number, and no other."""
    words = answer.lower().replace(".", " ").replace(",", " ").split()
    known = {str(n): str(n) for n in range(10)} | {w: str(n) for n, w in enumerate(NUMBERS, 1)}
    known |= {name + ending: name for name in (*COLOURS, *CORNERS) for ending in ("", "s")}
    kind = COLOURS if task["reference"] in COLOURS else CORNERS
    rivals = map(str, range(10)) if task["reference"].isdigit() else kind
    return {known.get(word) for word in words}.intersection(rivals) == {task["reference"]}


def grade_answers(pictures, model, out):
    tasks = [
        {"question": QUESTIONS[kind], "files": path.name, "reference": facts[kind]}
        | {"tags": kind, "group": path.stem}
        for path, facts in pictures
        for kind in QUESTIONS
    ]
    (out / "tasks.jsonl").write_text("".join(json.dumps(task) + "\n" for task in tasks))
    arms = {"model": {"model": {"name": model, "temperature": 0, "max_tokens": 16}}}
    study = {"tasks": "tasks.jsonl", "arms": arms, "checks": {"right": {"contains": "reference"}}}
    (out / "study.yaml").write_text(json.dumps(study))
    judge.run_study(out / "study.yaml", out=out / "answered")
    return judge.grade(out / "answered", checks={"right": names_it}, out=out / "graded")


def judge_pairs(pictures, model, out):
    """Pair each picture with one of the same shape in another colour, which is the worse one."""
    others = pictures[len(CORNERS) :] + pictures[: len(CORNERS)]
    asked = [{"question": f"Draw {facts['colour']} {facts['shape']}s."} for _, facts in pictures]
    wrong, right = (
        [{"id": n, **asked[n], "answer_files": path} for n, (path, _) in enumerate(each)]
        for each in (others, pictures)
    )
    settings = {"name": model, "mode": "probability"}
    return judge.compare(wrong, right, judge=settings, repeats=1, out=out / "judged")


if __name__ == "__main__":
    out, count, model = [*sys.argv[1:], *[None, 12, MODEL][len(sys.argv) - 1 :]]
    pictures = list(draw_pictures(Path(out), int(count)))
    (checks,) = grade_answers(pictures, model, Path(out)).grades.values()
    for kind, rate in {"all": checks["right"].pass_rate, **checks["right"].by_tag}.items():
        print(f"{kind}: {rate.estimate:.1%} [{rate.low:.1%}, {rate.high:.1%}], n={rate.n}")
    print(judge_pairs(pictures, model, Path(out)).comparisons[0].summary)
