"""The layout of a ranking."""

from collections.abc import Iterator

from judge.analysis.reports.next_steps import after_ranking
from judge.analysis.wording import UNKNOWN, p_value, rate_range
from judge.results.ranking import Ranking
from judge.views.document import Chart, Charts, Document, Table, bullets, sentence
from judge.views.layouts.cautions import cautions
from judge.views.layouts.shared import forest


def lay_out(ranking: Ranking) -> Document:
    close = [each for each in ranking.neighbours if not each.distinguishable]
    blocks = (
        sentence(after_ranking(ranking), "headline"),
        sentence(_finding(ranking), "strong", "essential"),
        Charts(lambda: _charts(ranking)),
        _table(ranking),
        bullets(f"{each.higher} and {each.lower} cannot be told apart." for each in close),
        cautions(ranking),
        sentence(
            "Ratings are Bradley-Terry, on the Elo scale: a lead of 100 means winning 64% of the "
            "time. Intervals show how far they could move with another sample of tasks, and hold "
            f"for this judge ({', '.join(ranking.judges)}) and its rubric."
        ),
    )
    is_part = ranking.part is not None
    return Document(ranking.title, blocks, stem="ranking", names=set(ranking.arms), is_part=is_part)


def _finding(ranking: Ranking) -> str:
    if not ranking.valid:
        return "Invalid: too many pairs were lost for this ranking to be trusted."
    if not ranking.neighbours:
        return "These arms cannot be put in one order."
    top = ranking.neighbours[0]
    if top.distinguishable:
        return f"{top.higher} ranks first, ahead of {top.lower}."
    return f"{top.higher} ranks first, but cannot be told apart from {top.lower}."


def _table(ranking: Ranking) -> Table:
    gaps = {
        each.higher: ("yes" if each.distinguishable else "no", p_value(each.lead.p_holm))
        for each in ranking.neighbours
    }
    rows = []
    for place, (name, arm) in enumerate(ranking.arms.items(), start=1):
        elo, wins = arm.rating, arm.win_rate
        rating = f"{elo.estimate:.0f} [{elo.low:.0f}, {elo.high:.0f}]" if elo else UNKNOWN
        figures = rating, rate_range(wins), wins.n if wins else 0
        rows.append([place if elo else "", name, *figures, *gaps.get(name, ("", ""))])
    header = ["", "Arm", "Rating", "Win rate", "n", "Beats next", "p, corrected"]
    return Table(header, rows, "summary", noun="arm", detail_columns=("", "p, corrected"))


def _charts(ranking: Ranking) -> Iterator[Chart]:
    ratings = ((name, arm.rating) for name, arm in ranking.arms.items())
    caption = "A lead of 100 is winning 64% of the time. The table says which gaps are clear."
    yield Chart("Ratings", caption, forest(ratings, "Rating", False, line=1000, plain=True))
    rates = ((name, arm.win_rate) for name, arm in ranking.arms.items())
    caption = "The share of its pairs that each arm won, against the opponents that it met."
    yield Chart("Win rates", caption, forest(rates, "Win rate", True, line=0.5))
