import pytest
from jinja2 import Environment

from synthesis.core import templates
from synthesis.core.prompts import Question, answer_prompt
from synthesis.core.templates import as_text

ORDER = {"paid": True, "note": None, "lines": [{"name": "Café", "gift": False}], "sum": 2.5}
ORDER_JSON = '{"paid": true, "note": null, "lines": [{"name": "Café", "gift": false}], "sum": 2.5}'
COLUMNS = {"order": ORDER, "words": ["b", "a", "c"]}


def fill(template):
    question = Question("t0", [{"role": "user", "content": "Why?"}], COLUMNS)
    return answer_prompt(question, template, None)[0]["content"]


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{{ order }}", ORDER_JSON),
        ("{{ order | trim }}", ORDER_JSON),
        ("{{ order.paid }} {{ order['note'] }} {{ order.sum }}", "true null 2.5"),
        ("{% for line in order.lines %}{{ line }}{% endfor %}", '{"name": "Café", "gift": false}'),
        ("{{ 'paid: ' ~ order.paid }}", "paid: true"),
        ("{{ [order.paid, order.note, 'x'] | join(',') }}", "true,null,x"),
        ("{{ order.lines | map(attribute='gift') }}", "[false]"),
        ("{{ order.lines[0].keys() }}", '["name", "gift"]'),
    ],
)
def test_objects_render_as_json(template, filled):
    assert fill(template) == filled


def test_text_stays_text_and_the_rest_is_json():
    assert [as_text(v) for v in ('a "b"', 3, None, ORDER)] == ['a "b"', "3", "null", ORDER_JSON]


@pytest.mark.parametrize(
    "template",
    [
        "{% if order.paid and order.note is none %}yes{% endif %} {{ order | tojson }}",
        "{% for w in words | sort %}{{ loop.index }}/{{ loop.length }}{{ w | upper }}{% endfor %}",
        "{% for w in [] %}x{% else %}none{% endfor %}{{ order.gone | default('-') }}",
        "{% for k, v in order.lines[0] | dictsort if v %}{{ k }}={{ v }}{% endfor %}",
        "{{ order.lines | join(', ', attribute='name') }} {{ '-'.join(words | map('upper')) }}",
        "{{ '=' * 5 }} {{ 2 ** 8 * order.sum }} {{ '%5.1f' % order.sum }} {{ '{:>4}'.format(1) }}",
        "{% macro m(x) %}<{{ x }}>{% endmacro %}{{ m('a') | replace('a', 'b') | center(9) }}",
        "{% set a, b = 1, 2 %}{% set t %}{{ a + b }}{% endset %}{{ t | indent(2, true) }}",
        "{% filter upper %}{{ words | select('in', ['a']) | first | truncate(9) }}{% endfilter %}",
        "{% for x in [[1], [2]] recursive %}{{ x if x is number else loop(x) }}{% endfor %}",
    ],
)
def test_other_templates_give_what_plain_jinja_gives(template):
    assert fill(template) == Environment().from_string(template).render(COLUMNS)


def doubling(step):
    start = "{% set n = namespace(s='xx') %}{% for i in range(99) %}{% set n.s = "
    return start + step + " %}{% endfor %}{{ n.s }}"


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(60) }}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{% for a in range(99999) %}{{ question * 9999 }}{% endfor %}",
        "{{ 'x' * 10 ** 12 }}",
        "{{ 10 ** 12 * [1] }}",
        "{{ 9 ** (9 ** 12) }}",
        "{{ 'x' | center(999999999999) }}",
        "{{ 'x'.ljust(999999999999) }}",
        "{{ '%999999999999s' % 'x' }}",
        "{{ '{:>999999999999}'.format('x') }}",
        "{{ ('x' * 999999) | replace('x', 'y' * 999999) }}",
        "{{ range(99999) | join('y' * 9999999) }}",
        "{{ words | slice(999999999999) | list }}",
        "{{ lipsum(999999999) }}",
        "{{ " + "(" * 500 + "1" + ")" * 500 + " }}",
        *map(doubling, ["n.s ~ n.s", "n.s + n.s", "[n.s, n.s]"]),
    ],
    ids=lambda template: template[-50:],
)
def test_a_template_that_runs_away_is_refused(template, monkeypatch):
    monkeypatch.setattr(templates, "MAX_SECONDS", 0.2)
    with pytest.raises(ValueError, match=r"^the template (makes|is still|is nested|calls itself)"):
        fill(template)
