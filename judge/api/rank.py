"""Puts three or more arms in order."""

from collections.abc import Mapping

from judge.analysis.observations.selection import narrow
from judge.analysis.reports.ranking import build_ranking
from judge.readers.tables.text import AnyPath
from judge.results.ranking import Ranking
from judge.run.sources import Source, load
from judge.views.files import save


def rank(
    source: Source,
    *,
    judge: str | None = None,
    tag: str | None = None,
    columns: Mapping[str, str] | None = None,
    out: AnyPath | None = None,
) -> Ranking:
    """Put arms in order, with win rates and Bradley-Terry ratings.

    Args:
        source: A run folder, one or several verdict files, or the verdicts as a DataFrame or a
            list of rows.
        judge: Use only this judge's verdicts.
        tag: Use only the tasks with this tag.
        columns: By field, where the tables hold it, as a column or a JMESPath:
            `{"winner": "result.pick"}`.
        out: A folder to write the result to, as JSON, Markdown and HTML.

    Returns:
        The arms, best first, and whether each can be told apart from the next.

    Raises:
        InputError: The input cannot be read, or an option names something that it lacks.
    """
    ranking = build_ranking(narrow(load(source, columns=columns)[1], judge, tag, None))
    save(ranking, out)
    return ranking
