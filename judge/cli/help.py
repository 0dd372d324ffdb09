"""Groups the commands of `judge --help` by the user's question, and gives each its examples."""

from typing import Any

from typer.core import TyperGroup

_JUDGE = "--judge anthropic/claude-sonnet-5"
_PROMPTED = "--tasks tasks.csv --model openai/gpt-5.4-mini"

# A command is listed under the question that holds its examples, in the order given here.
EXAMPLES = {
    "How do I start?": [
        "judge demo",
        "judge init my-study",
        "judge init shop --example",
        "judge tasks traces.jsonl --out tasks.jsonl --count 100",
        "judge tasks docs/ --out tasks.jsonl --model anthropic/claude-sonnet-5",
    ],
    "Which system is better?": [
        f"judge compare old.csv new.csv {_JUDGE}",
        f"judge compare main:prompt.txt prompt.txt {_PROMPTED} {_JUDGE} --fail-on worse",
        f"judge pick v1.txt v2.txt v3.txt {_PROMPTED} {_JUDGE}",
        "judge report verdicts.csv --baseline old",
        "judge rank verdicts.csv",
    ],
    "How good is one system, and is it getting worse?": [
        f'judge grade answers.csv --ask "Is it polite?" {_JUDGE}',
        "judge retrieval tasks.jsonl ranked.jsonl",
        "judge watch graded/week-1 graded/week-2 graded/week-3",
    ],
    "Why, and what should I try next?": [
        "judge explain compared",
        f"judge improve prompt.txt {_PROMPTED} {_JUDGE} --max-calls 2000 --out improved",
    ],
    "Can I trust the judge?": [
        "judge label compared",
        "judge audit compared --labels labels.csv",
        "judge align compared --labels labels.csv --out fitted",
        "judge drift record compared --out anchors",
        "judge drift check anchors",
        "judge drift accept anchors",
        "judge drift compare march.csv april.csv",
    ],
    "How do I run a larger study, from a study file?": [
        "judge plan study.yaml",
        "judge freeze study.yaml",
        "judge run study.yaml",
        "judge history runs",
        "judge collect study.yaml",
        "judge synthesize study.yaml",
        "judge schema > study.schema.json",
    ],
}


def examples_of(command: str) -> list[str]:
    """Return the examples of a command, which is named in full, such as "judge drift check"."""
    examples = (example for group in EXAMPLES.values() for example in group)
    return [example for example in examples if f"{example} ".startswith(f"{command} ")]


class CommandsByQuestion(TyperGroup):
    """The top command, which lists its commands in groups and ends their help with examples."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        _add_examples(self, "judge")

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write one section for each question."""
        width = max(map(len, self.commands))
        room = formatter.width - width - 4
        for question, examples in EXAMPLES.items():
            names = dict.fromkeys(example.split()[1] for example in examples)
            listed = [(name, self.commands[name]) for name in names if name in self.commands]
            formatter.write(f"\n{question}\n")
            for name, command in listed:
                formatter.write(f"  {name:{width}}  {command.get_short_help_str(room)}\n")


def _add_examples(group: Any, path: str) -> None:
    for name, command in getattr(group, "commands", {}).items():
        # Click does not re-wrap a paragraph that starts with \b, so an example can be copied.
        command.epilog = "\b\nExample:\n  " + "\n  ".join(examples_of(f"{path} {name}"))
        _add_examples(command, f"{path} {name}")
