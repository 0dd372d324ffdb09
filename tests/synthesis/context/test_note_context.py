"""What a synthesis arm's context holds, under each method."""

import pytest

from synthesis.context.citing import claims_shape
from synthesis.context.evidence.record import Evidence
from synthesis.context.notes import synthesized_context
from synthesis.core.outputs import Note, NoteClaim

CLAIMS = {
    "c1": "It explains how to deploy.",
    "c2": "Its owners made the most commits: Ada.",
    "c3": "Last changed on 2024-05-01.",
}
NOTE = Note(
    arm="synthesis",
    entity="docs/deploy.md",
    claims=[NoteClaim(text=text, sources=[source]) for source, text in CLAIMS.items()],
)
HITS = [
    Evidence(id="docs/deploy.md#7", title="Rollbacks", text="Run undo.sh."),
    Evidence(id="docs/deploy.md#2", title="Days", text="Only on Tuesdays."),
]


def context(question, max_chars=1000, notes=(NOTE,)):
    return synthesized_context(notes, HITS, question, max_chars)


def test_a_fact_that_the_note_left_out_comes_from_the_best_hit():
    question = "What does docs/deploy.md say of rollbacks?"
    assert context(question, 100).text.startswith("[docs/deploy.md#7] Rollbacks: Run undo.sh.\n")


def test_a_claim_that_matches_the_question_leads_and_the_rest_take_turns():
    made = context("Who made the most commits to docs/deploy.md?")
    assert made.sources == ["c2", "docs/deploy.md#7", "c1", "docs/deploy.md#2", "c3"]
    assert not made.truncated


@pytest.mark.parametrize(
    ("question", "source"),
    [
        ("Which file imports a.py?", "users"),
        ("Which files import a.py?", "users"),
        ("What does a.py import?", "uses"),
    ],
)
def test_a_plural_does_not_turn_a_question_on_imports_around(question, source):
    claims = [
        NoteClaim(text="It imports b.py.", sources=["uses"]),
        NoteClaim(text="These files import it and depend on it: c.py.", sources=["users"]),
    ]
    note = Note(arm="synthesis", entity="a.py", claims=claims)
    assert context(question, notes=[note]).sources[0] == source


@pytest.mark.parametrize("max_chars", [200, 500, 3000])
def test_matching_claims_cannot_crowd_out_the_best_hit(max_chars):
    many = [NoteClaim(text=f"Rollbacks, remark {n}.", sources=[f"c{n}"]) for n in range(200)]
    made = context("Rollbacks?", max_chars, notes=[NOTE.model_copy(update={"claims": many})])
    assert "Run undo.sh." in made.text
    assert len(made.text) <= max_chars
    assert made.truncated


def test_only_a_tight_budget_bounds_the_claims_and_a_longer_reply_is_still_read():
    tight, ample, unset = (claims_shape(["c1"], {}, budget) for budget in (320, 32_000, None))
    assert tight.model_json_schema()["properties"]["claims"]["maxItems"] == 2
    assert ample.model_json_schema() == unset.model_json_schema()
    assert "maxItems" not in str(unset.model_json_schema())
    reply = {"claims": [{"text": "long " * 99, "sources": ["c1"]}] * 5}
    assert len(tight.model_validate(reply).claims) == 5
