"""The public functions. They only wire the other folders together."""

from judge.results.figures import Result, set_notebook_renderer


def _notebook_html(result: Result) -> str | None:
    """Return a result as HTML, or None if it has no layout. The views load only when needed."""
    from judge.views.layouts import LAYOUTS, document_of
    from judge.views.render.html import notebook_html

    return notebook_html(document_of(result)) if type(result) in LAYOUTS else None


set_notebook_renderer(_notebook_html)
