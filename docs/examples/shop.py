"""An invented bicycle shop, whose support bot is a few rules. It needs only Python.

python shop.py traces              writes a week of the old bot's traffic, as traces/day-N.jsonl
python shop.py old tasks.jsonl     prints the old bot's answers to a task file
python shop.py new tasks.jsonl     prints the new bot's

The old bot cannot book most repairs, which the new one can. On day 7, a fault keeps the old bot
from looking up returns and some orders.
"""

import json
import random
import sys
from pathlib import Path

SORRY = "Sorry, I cannot help with that."
REQUESTS_A_DAY = 1000
THINGS = "helmet saddle pump lamp bell basket lock mirror jacket rack trailer pannier".split()  # noqa: SIM905
PARTS = "brakes gears chain wheel tyre pedals spokes fork".split()  # noqa: SIM905
DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday".split()  # noqa: SIM905
# Each topic's share of the traffic, and the ways in which it is asked.
TOPICS = {
    "order": (
        0.55,
        "Where is my order {number}?",
        "Has order {number} shipped yet?",
        "When will order {number} with the {thing} be delivered?",
        "My order of a {thing} is late. Please send the tracking link to {email}",
        "The parcel with order {number} has not arrived. Call me on {phone}",
    ),
    "return": (
        0.25,
        "Can I return the {thing} for a refund after {days} days?",
        "How do I return a {thing} and get a refund of ${price}?",
        "I returned the {thing} {days} days ago. Where is my refund?",
        "Please refund the returned {thing} to my card 4111 1111 1111 1111",
    ),
    "repair": (
        0.15,
        "Can the workshop repair my {part} on {day}?",
        "What does it cost to repair the {part} of my bike?",
        "I need a workshop appointment on {day} to repair broken {part}",
    ),
    "rental": (
        0.05,
        "Can I rent a tandem for {days} days from {day}?",
        "How much is it to rent an e-bike on {day}?",
    ),
}


def reply(question: str, bot: str = "old", has_fault: bool = False) -> str:
    """Return the bot's answer to the customer's latest message."""
    if "refund" in question:
        return SORRY if has_fault else "Returns are free for 30 days, and a refund takes 5."
    if "order" in question:
        return SORRY if has_fault and "Where" in question else "It is on its way, and due tomorrow."
    if "repair" in question:
        return "The workshop has room." if bot == "new" or "cost" in question else SORRY
    return "Yes, from $15 a day." if "rent" in question else "Yes, by e-mail."


def question_from(chance: random.Random) -> str:
    """Return a customer's first message."""
    _, *wordings = chance.choices([*TOPICS.values()], [each[0] for each in TOPICS.values()])[0]
    return chance.choice(wordings).format(
        number=f"WH-{chance.randrange(1000, 9999)}",
        thing=chance.choice(THINGS),
        part=chance.choice(PARTS),
        day=chance.choice(DAYS),
        days=chance.randrange(2, 30),
        price=chance.randrange(10, 90),
        email=f"customer{chance.randrange(999)}@example.com",
        phone=f"415-555-01{chance.randrange(10, 99)}",
    )


def trace(key: str, second: int, fields: dict[str, str], has_failed: bool) -> str:
    """Return a request as one line of OTLP JSON, under the OpenInference convention."""
    fields = {"openinference.span.kind": "AGENT", **fields}
    span = {
        "traceId": key,
        "spanId": key[:16],
        "name": "support",
        "startTimeUnixNano": str(second * 10**9),
        "endTimeUnixNano": str((second + 1) * 10**9),
        "status": {"code": 2, "message": "The database timed out."} if has_failed else {},
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in fields.items()],
    }
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}) + "\n"


def day_of_traffic(day: int) -> str:
    """Return one day's traces. A few requests fail, and some customers ask again or complain."""
    chance, lines, session = random.Random(day), [], ""
    for number in range(REQUESTS_A_DAY):
        key = f"{chance.getrandbits(128):032x}"
        if session and chance.random() < 0.05:
            question, in_session, session = "Will you confirm that in writing?", session, ""
        else:
            question, in_session = question_from(chance), (session := f"chat-{key[:8]}")
        fields = {"input.value": question, "session.id": in_session}
        if not (has_failed := chance.random() < 0.01):
            fields["output.value"] = answer = reply(question, has_fault=day == 7)
            if answer == SORRY and chance.random() < 0.3:
                fields["annotations.0.annotation.name"] = "user_feedback"
                fields["annotations.0.annotation.label"] = "thumbs_down"
                fields["annotations.0.annotation.annotator_kind"] = "HUMAN"
        lines.append(trace(key, 1_772_323_200 + day * 86_400 + number * 60, fields, has_failed))
    return "".join(lines)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["traces"]:
            Path("traces").mkdir(exist_ok=True)
            for day in range(1, 8):
                Path(f"traces/day-{day}.jsonl").write_text(day_of_traffic(day))
        case ["old" | "new" as bot, tasks]:
            for task in map(json.loads, Path(tasks).read_text("utf-8").splitlines()):
                asked = task["question"]
                latest = asked if isinstance(asked, str) else asked[-1]["content"]
                print(json.dumps({"id": task["id"], "answer": reply(latest, bot)}))
        case _:
            sys.exit(__doc__)
