"""The questions, answers and reasons that other tools' verdict files hold."""

import pytest
from log_files import write

import judge
from judge.readers.verdicts.files import read_verdicts

ANSWERS = {"x": "Four.", "y": "It is\n\nfive."}


def prompt(first, second, start="[", end="]", question="[User Question]"):
    quoted = (
        f"{start}The Start of Assistant {letter}'s Answer{end}\n{ANSWERS[arm]}\n"
        f"{start}The End of Assistant {letter}'s Answer{end}"
        for letter, arm in zip("AB", (first, second), strict=True)
    )
    return "\n\n".join([f"{question}\n2+2?", *quoted])


def conversation(arm):
    said = ["2+2?", ANSWERS[arm], "A later turn.", "Its answer."]
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(said)]


BATTLE = {"model_a": "x", "model_b": "y", "winner": "tie"}
MT_BENCH = {
    "question_id": 1,
    "model_1": "x",
    "model_2": "y",
    "g1_winner": "tie",
    "g2_winner": "tie",
}
FILES = {
    "table": [{"task": 1, "first": "y", "second": "x", "winner": "x", "question": "2+2?",
               "answer_first": ANSWERS["y"], "answer_second": ANSWERS["x"]}],
    "AlpacaEval": [{"instruction": "2+2?", "generator_1": "x", "generator_2": "y", "preference": 1,
                    "output_1": ANSWERS["x"], "output_2": ANSWERS["y"]}],
    "MT-Bench": [MT_BENCH | {"g1_user_prompt": prompt("x", "y"), "g1_judgment": "x is A",
                             "g2_user_prompt": prompt("y", "x"), "g2_judgment": "y is A"}],
    "Arena-Hard": [{"uid": 1, "baseline": "x", "model": "y", "games": [
        {"user_prompt": prompt(*arms, "<|", "|>", "<|User Prompt|>"), "score": "A=B",
         "judgment": f"{arms[0]} is A"} for arms in ("xy", "yx")]}],
    "battle": [BATTLE | {"prompt": "2+2?", "response_a": ANSWERS["x"], "response_b": ANSWERS["y"]}],
    "conversations": [BATTLE | {"turn": 1, "conversation_a": conversation("x"),
                                "conversation_b": conversation("y")}],
    "LLM Comparator": {"models": [{"name": "x"}, {"name": "y"}], "examples": [
        {"input_text": "2+2?", "output_text_a": ANSWERS["x"], "output_text_b": ANSWERS["y"],
         "individual_rater_scores": [{"score": 1, "is_flipped": True}]}]},
    "WildBench": [{"session_id": 1, "last_query": "2+2?", "assignment": {"A": "y", "B": "x"},
                   "generator": "x", "model_output": [ANSWERS["x"]], "ref_generator": "y",
                   "ref_output": ANSWERS["y"], "parsed_result": {"choice": "A+"}}],
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_each_answer_stays_with_its_arm(name, tmp_path):
    verdicts = read_verdicts([write(tmp_path / "file.json", FILES[name])])
    assert not [note for note in verdicts.notes if "not used" in note]
    for call in verdicts.calls.itertuples():
        assert call.texts == ("2+2?", ANSWERS[call.first], ANSWERS[call.second], None)
        if name in ("MT-Bench", "Arena-Hard"):
            assert call.reasoning == f"{call.first} is A"


def test_a_conversation_of_mt_bench_is_one_text_in_both_orders(tmp_path):
    def turns(speaker, title, answer):
        said = "".join(f"### User:\nQ{n}\n\n### {speaker}:\n{answer}{n}\n\n" for n in (1, 2))
        return f"<|The Start of {title}|>\n\n{said}<|The End of {title}|>\n\n\n"

    def game(*arms):
        return turns("Reference answer", "Reference Answer", "r") + "".join(
            turns(f"Assistant {slot}", f"Assistant {slot}'s Conversation with User", arm)
            for slot, arm in zip("AB", arms, strict=True)
        )

    row = MT_BENCH | {"g1_user_prompt": game("x", "y"), "g2_user_prompt": game("y", "x")}
    swapped, straight = read_verdicts([write(tmp_path / "file.json", [row])]).calls["texts"]
    assert (straight.question, straight.first) == ("Q1\n\nQ2", swapped.second)
    assert (straight.first[-17:], straight.reference[-2:]) == ("### Assistant:\nx2", "r2")


def test_recorded_grades_keep_their_questions_and_answers(tmp_path):
    quoted = "[Question]\n2+2?\n\n[The Start of Assistant's Answer]\nFive.\n[The End of Assistant's"
    for row in ({"user_prompt": quoted}, {"question": "2+2?", "answer": "Five."}):
        rows = [{"question_id": 1, "model": "x", "judgment": "Wrong.", "score": 1} | row]
        report = judge.grade(write(tmp_path / "file.json", rows), threshold=5)
        [failing] = report.grades["x"]["score"].failing
        assert (failing.question, failing.answer, failing.reason) == ("2+2?", "Five.", "Wrong.")
