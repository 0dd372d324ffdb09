"""Reads Arena-Hard's judgments."""

import math
import re
from collections.abc import Iterator

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.verdicts.formats.common import UNNUMBERED, VERDICTS, judge_in, name_in
from judge.readers.verdicts.formats.quoted_prompts import quoted_pair
from judge.records.verdicts import VerdictRow

_STRONG_VERDICT_WEIGHT = 3.0  # as in Arena-Hard's own scoring


@VERDICTS.register(
    "Arena-Hard", fields={"model", "games"}, optional={"uid", "question_id", "baseline", "category"}
)
def calls(row: Cells, line: int) -> Iterator[VerdictRow]:
    """Yield a call for each game. The first shows the baseline as A, and the second is swapped."""
    games = cells.structured(row.get("games"))
    if not isinstance(games, list) or not all(isinstance(g, dict | None) for g in games):
        raise ValueError("games must be a list of objects")
    arms = cells.text(row.get("baseline")) or "baseline", name_in(row, "model")
    for number, game in enumerate(game or {} for game in games):
        score = cells.text(game.get("score")).upper().replace(" ", "")
        if score and not re.fullmatch(r"A(>>?|<<?|=)B|B(>>?|<<?|=)A", score):
            score = ""  # its own scoring also skips a verdict that it could not parse
        a_wins = score.startswith("A") == (">" in score)
        yield VerdictRow(
            task=name_in(row, "uid" if "uid" in row else "question_id"),
            first=arms[number % 2],
            second=arms[1 - number % 2],
            share=math.nan if not score else 0.5 if "=" in score else float(a_wins),
            judge=judge_in(row),
            repeat=UNNUMBERED,
            tags=cells.tags(row.get("category")),
            weight=_STRONG_VERDICT_WEIGHT if len(score) == 4 else 1.0,
            reasoning=cells.text(game.get("judgment")) or None,
            **quoted_pair(game.get("user_prompt")),
        )
