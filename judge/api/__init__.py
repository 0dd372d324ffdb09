"""The public functions, one verb a file. They only wire the other folders together."""

from judge.report.figures import Result, set_notebook_renderer


def _notebook_html(result: Result) -> str | None:
    from judge.views.layout import notebook_html  # the views load when a result is first shown

    return notebook_html(result)


set_notebook_renderer(_notebook_html)
