"""`number` reads numbers as people write them, and gives no grade on a guess."""

# ruff: noqa: RUF001
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge import InputError, Response
from judge.study.code_checks import Contains, Equals, Number
from judge.study.code_checks.base import Cell

NUMBER = {"number": "want"}
CASES = [
    (
        "0.25",
        ["1/4", "¼", "\\dfrac{1}{4}", "$\\frac14$", ".25", "0,25", "25%", "2.5e-1"],
        ["4", "25"],
    ),
    (
        "4",
        ["8/2", "4.0", "4th", "**4**", "- 4", "x=4", "Rs.4", "USD4", "2^2"],
        ["1/4", "¼", "400%"],
    ),
    (
        "2.5",
        ["2 1/2", "2½", "2\\frac{1}{2}", "2 and 1/2", "٢٫٥", "２．５"],
        ["1/2", "-2 1/2", "5/0"],
    ),
    ("-5", ["\\boxed{- 5}", "\\boxed{ - \\frac{10}{2}}"], []),
    ("5", [], ["\\boxed{- 5}", "\\boxed{\\pm 5}", "x + 5", "\\sqrt[3]{5}", "0.\\overline{5}"]),
    ("5", ["5 【4:0†source】", "5[^1]", "+5", "5 ± 2"], []),
    ("5000000", ["5 millones", "5 milhões", "5 млн", "0,005 Milliarden"], ["5 hundred", "$5tn"]),
    ("1/3", ["2/6", "0.3333333333333333"], ["0.33", "3", "0/0"]),
    (
        "-30",
        [
            "−30",
            "–30",
            "-€30",
            "€-30",
            "-US$30",
            "- -30",
            "minus 30",
            "x = - 30",
            "负30",
            "是-30度",
        ],
        ["30"],
    ),
    ("30", ["Total—30", "30 €", "30%", "30 percent", "30°C", "$30^\\circ$", "३०", "๓๐"], ["-£30"]),
    ("-0.5", ["-\\frac{1}{2}", "\\frac{-1}{2}", "-.5", "-½"], ["0.5"]),
    (
        "9",
        ["9 m²", "9 cm^3", "9 m s⁻¹", "9\\,\\text{m}^{2}", "9 m2", "9 t of CO₂", "9 L/100 km"],
        [],
    ),
    ("9", ["9 cases of COVID-19", "9 [2][3]", "9 ± 2", "9 as of 2024-03-01", "9 on 1.3.2024"], []),
    ("9", ["It rose from 7 to 9.", "1,5,9", "4 + 5 = 9", "Not 8.\n9", "(4,9)", "[9]"], ["nine"]),
    (
        "9",
        [],
        ["7-9", "7 – 9", "7 to 9", "$7-$9", "between 7 and 9", "8 or 9", "3:09", "2+9", "1.2.9"],
    ),
    (
        "9",
        ["<b>9</b>", "-> 9", "> 9", "<<4+5=9>>9"],
        ["<9", "It is >9.", "x < 9", "≥ 9", "x >= 9"],
    ),
    ("9", [], ["\\sqrt{9}", "√9", "9π", "9\\pi", "\\frac{x}{9}", "x^9", "3/4/9", "\\frac{x+1}{9}"]),
    (
        "9",
        ["\\boxed{9}, in 2 steps", "#### 9\nI am 90% sure.", "#### 1. Add\nIt is 9"],
        ["9 \\boxed{x}"],
    ),
    ("9", ["RM9", "CAD9", "Of 3, 9 is the square."], ["\\boxed{3, 9}", "-3, 5, 9"]),
    ("1500000", ["1.5M", "1.5M users"], ["1.5 M", "1.5m"]),
    ("9", ["9 m**2", "It rose by 2 to 9."], ["\\log 9", "9x9"]),
    ("4200", ["4,200", "4 200", "4\u202f200", "4'200", "4’200.00", "4{,}200", "4\\,200"], ["200"]),
    (
        "4200",
        ["4.200,00", "4.200 €", "4.2e3", "4.2 × 10³", "4.2\\times10^{3}", "4.2k", "4 200,0"],
        [],
    ),
    ("200", ["Not 100，200", "In 2020 200"], ["4 200", "4'200", "200,000"]),
    ("1234567", ["12,34,567", "1.234.567", "1,234,567."], ["567"]),
    (
        "2500000",
        ["2.5 million", "$2.5M", "25 lakh", "250万", "2,5 Millionen"],
        ["2.5 billion", "2.5 M"],
    ),
    ("5", ["5千米", "5 m", "5 K", "5 km"], ["3万5"]),
    ("12345678901234567890", ["12345678901234567890"], ["12345678901234567891", "9^999999999"]),
    (0.1 + 0.2, ["0.3"], ["0.31"]),
    ("40%", ["40", "40 %", "0.4", "2/5"], ["0.4%", "4"]),
    ("$1,200", ["1200"], ["1.2"]),
    ("\\frac{3}{8}", ["0.375"], ["8"]),
    ("It is 16 m^2.", ["16"], ["2"]),
    ("2 * 3 = <<2*3=6>>6 eggs\n#### 6", ["6"], ["3"]),
    ("Add 2 and 5. The answer is 7.", ["7"], ["5"]),
    ("3 | three | -3", ["3", "-3"], ["three"]),
    ("3.142", ["3.142", "3.1420"], ["3"]),
    ("70,000", ["70000", "70,000"], ["70"]),
]


@pytest.mark.parametrize(("cell", "passing", "failing"), CASES)
def test_number(assert_grades, cell, passing, failing):
    assert_grades(NUMBER, cell, passing, failing)


@pytest.mark.parametrize(
    ("check", "cell", "beside", "passing", "failing"),
    [
        (NUMBER, "24.000", ["7,5"], ["24000", "24.000", "24,000.00"], ["24", "24,0"]),
        (NUMBER, "24.000", ["7.5"], ["24", "24.000"], ["24000", "24,000"]),
        (NUMBER, "2,468", ["1,000,000"], ["2468"], ["2.468"]),
        (NUMBER, "2,468", ["0,125"], ["2.4680", "2,468"], ["2468"]),
        (NUMBER | {"decimal": "comma"}, "24.000", ["7.5"], ["24000"], ["24", "24,000"]),
        (NUMBER, "24,000", ["7,5"], ["24"], ["24000"]),
        (NUMBER, "24000", [], ["2,5 mal 9.600 ist 24.000"], ["2.5 * 9.6 = 24.000", "25.000"]),
    ],
)
def test_the_column_or_the_text_settles_a_mark(
    assert_grades, check, cell, beside, passing, failing
):
    assert_grades(check, cell, passing, failing, beside=beside)


@pytest.mark.parametrize(
    ("cell", "answer"),
    [
        ("24", "24.000"),
        ("24000", "24.000"),
        ("2468", "Es sind 2,468 Liter."),
        ("2.468", "2468"),
        ("0.4", "0.4%"),
        ("2.5", "2.5 million"),
        ("2.5 million", "2.5"),
    ],
)
def test_an_answer_that_passes_in_only_one_of_two_readings_gets_no_grade(findings, cell, answer):
    (found,) = findings(NUMBER, cell, answer)
    assert (found.passed, found.failure) == (None, "ambiguous")


def test_an_answer_that_seems_to_use_another_mark_than_its_column_gets_no_grade(findings):
    assert findings(NUMBER, "24", "24,000", beside=["7,5"])[0].failure == "ambiguous"


@pytest.mark.parametrize(
    ("cell", "beside", "message"),
    [
        ("24.000", ["7"], "is 24 with a decimal point, and 24000 with a comma"),
        ("2,468", ["7.5", "7,5"], "`decimal: point` or `decimal: comma`"),
        ("3-5", [], "not a single one"),
        ("12 (in 2020)", [], "not a single one"),
        ("2024-03-01", [], "must be a number"),
        ("1/0", [], "must be a number"),
    ],
)
def test_a_reference_that_is_not_one_sure_number_is_refused(findings, cell, beside, message):
    with pytest.raises(InputError, match=message):
        findings(NUMBER, cell, beside=beside)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"0159.,/-^e%$' \n{}(a½²٣万", "000", "\\frac", "\\boxed"])).map(
        "".join
    )
)
def test_every_answer_gets_a_finding(text):
    cell = Cell("15", "15", ["15"])
    for check in (Number(number="n"), Equals(equals="n"), Contains(contains="n")):
        (found,) = check.findings([(Response(answer=text), check.expected(cell))], None)
        assert found.passed or found.reason
