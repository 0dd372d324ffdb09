"""The check `number`, and the reading of numbers as people and models write them."""

from collections.abc import Collection, Iterable
from decimal import Context, Decimal, localcontext
from typing import Literal, NamedTuple, Self

import regex
from pydantic import Field

from judge.study.code_checks.base import AmbiguousError, Cell, CodeCheck, Text, quoted
from judge.study.code_checks.notation import BRACED, GROUPED_DIGITS, lazy_pattern, plain_text
from synthesis.core.response import Response

Mark = Literal["point", "comma"]
"""The mark before a number's decimals."""

# With no traps, a division by zero or a vast power gives a value that equals no reference.
_ARITHMETIC = Context(prec=200, traps=[])
_FLOAT_ERROR = Decimal("4e-16")
_LONGEST_SHOWN = 40
_SETTLE_IT = "Add `decimal: point` or `decimal: comma` to the check"
_PERCENT = Decimal("0.01")
_SCALES = {
    **dict.fromkeys(["%", "percent", "per cent"], _PERCENT),
    "hundred": Decimal(100),
    **dict.fromkeys(["thousand", "tausend", "тыс", "k", "千"], Decimal(10**3)),
    **dict.fromkeys(["万", "萬", "만"], Decimal(10**4)),
    **dict.fromkeys(["lakh", "lakhs"], Decimal(10**5)),
    **dict.fromkeys(["million", "millions", "millionen", "mio", "m"], Decimal(10**6)),
    **dict.fromkeys(["millones", "milhões", "milioni", "miljoen", "mln", "млн"], Decimal(10**6)),
    **dict.fromkeys(["crore", "crores"], Decimal(10**7)),
    **dict.fromkeys(["亿", "億", "억"], Decimal(10**8)),
    **dict.fromkeys(["billion", "milliards", "mrd", "bn", "b"], Decimal(10**9)),
    **dict.fromkeys(["milliard", "milliarden", "miliardi", "miljard", "млрд"], Decimal(10**9)),
    **dict.fromkeys(["trillion", "tn"], Decimal(10**12)),
}
_DIGITS = rf"""
    (?: {GROUPED_DIGITS} (?: \.\d+ | ,\d+(?![.,]?\d) )? (?!,\d)  # 1,200.5 and 1 200,5
      | [1-9]\d{{0,2}} (?: (?:\.\d{{3}})+,\d+ | (?:\.\d{{3}}){{2,}} ) (?!\d)  # 1.200,5
      | (?<![(\[{{]-?|\d,) \d+,\d+ (?![.,]?\d)  # 12,5, but not in the lists (3,4) and 1,2,3
      | \d+(?:\.\d+)? | (?<![\w.])\.\d+ )
"""
_DIGIT = lazy_pattern(r"\d")
_CURRENCY_CODES = "USD|EUR|GBP|CHF|INR|JPY|CNY|CAD|AUD|RMB|RM|Rp|Rs"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|Rs\.|{_CURRENCY_CODES})"
_NUMBER = lazy_pattern(
    rf"""
    (?=[-.\dA-Zmn\p{{Sc}}负負零])  # for speed, all that the rest can begin with
    (?P<minus> (?<![\p{{Latin}}\d)%°-])- | (?<==\ ?)-[\x20]  # not a hyphen, nor a list's bullet
      | (?<!\d\ )\b(?i:minus|negative)\  | [负負] | 零下 )?
    (?: (?P<currency>{_CURRENCY})\ ?(?P<minus>-)? | (?<![\p{{Latin}}\d]) )
    (?: (?: (?P<whole>\d+)\ (?:and\ )?(?=\d\d?/) )?  # 1 1/2
        (?P<digits>{_DIGITS})\ ?/\ ?(?P<divisor>{_DIGITS})
      | (?P<digits>{_DIGITS})
        (?: (?:[eE]|\ ?[*x·]\ ?10\^)(?P<exponent>[-+]?\d{{1,3}})(?!\d)
          | \^(?P<power>-?\d+(?!\.?\d)) )?
    )
    (?: \ ?(?P<scale> % | [千万萬亿億만억](?![米克瓦卡큼]) | (?=\w\w)(?i:\L<scales>)\b )
      | (?P<scale> [kM] | (?(currency)[KBm]|(?!)) )\b )?
    """,
    regex.VERBOSE,
    scales=[name for name in _SCALES if len(name) > 1],
)
_NOT_A_QUANTITY = lazy_pattern(
    r"""
    (?=[-\d^*_/\[【±+]|\ [±+])  # for speed, all that the rest can begin with
    (?: (?<=\pL)(?:\^[-+]?|(?<!\pL{3})\*\*|_\{?|/\ ?)\d+  # m^2, x_1 and L/100 km
    | (?<=\p{Lu}\p{Lu})-\d[\d.]*  # COVID-19
    | (?<=\p{Latin})(?<!\L<currencies>|\d[eEx])\d[\d.]*  # CO2 and v1.2
    | (?<![\d.,])(?:\d{4}-\d\d-\d\d|\d\d?([./])\d\d?\1(?:\d{4}|\d\d))(?!\d)  # a date
    | (?<=\d[^\[]{0,300})(?:\[\^?\d+\])+ | 【[\d:]+†[^】]{0,200}】  # a citation
    | (?<=\d%?)\ ?(?:±|\+/-)\ ?[\d.,]*\d  # a margin of error
    )
    """,
    regex.VERBOSE,
    currencies=_CURRENCY_CODES.split("|"),
)
# Each matches at the start of a number that is only the end of a range, a time, a sum or a bound.
_PART_OF_MORE = lazy_pattern(
    r"""
      (?<= [\d%)π]\ ?[-+*/^÷]\ ?[({]? | \d[:.x~万億亿] )  # 7-9, 2 + 9 and 3:09
    | (?<= (?:√(?:\[\d\])?|±|\\overline|\b(?:log|ln|sin|cos|tan))\ ?[({]? )
    | (?<= ^\(?(?:-?[\d.]{1,20},\ ){1,20} )  # an answer that is only a list, such as 3, 9
    | (?<= \b[a-z]\ ?\+\ ? )  # x + 9
    | (?<= (?:^|[\s(])[<>]=? | (?:[<>]=|\ <|^<|\w\ >)\ ? )  # <9, but not <b>9 or -> 9
    | (?<= \d\ or\  | (?i:between)\ \S{1,20}\ and\  )
    | (?<= (?<!(?i:from|by)\ [^\s\d]{0,3}) (?<![\d.,])\d[\d.,]{0,20}%?\ to\  )  # not "from 7 to 9"
    """,
    regex.VERBOSE,
)
_TIMES_A_SYMBOL = lazy_pattern(r"\ ?\*?\ ?[π√]|/\(?[π√]|\^|x\d")
_MARKED = lazy_pattern(rf"\\boxed{BRACED}|^#### *+([^\s\pL\d]*+\d[^\s\pL]*+)\s*?$", regex.MULTILINE)
_CONCLUSION = lazy_pattern(r".*(?:\banswer(?: is|:)|=)(.*)", regex.IGNORECASE | regex.DOTALL)
_EITHER_WAY = lazy_pattern(r"[1-9]\d{0,2}[.,]\d{3}")
_WRITTEN = lazy_pattern(r"(?<![\w.,])\d+(?:[.,]\d+)+")
_SHOWS_MARK: dict[Mark, regex.Pattern[str]] = {
    "point": lazy_pattern(r"\d+\.\d+|[1-9]\d{0,2}(?:,\d\d\d?)*,\d{3}(?:\.\d+)?"),
    "comma": lazy_pattern(r"\d+,\d+|[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})"),
}
_HINTS_AT_MARK: dict[Mark, regex.Pattern[str]] = {
    "point": lazy_pattern(r"[$£¥₹]\d{1,3},\d{3}|\d,000(?!\d)"),
    "comma": lazy_pattern(r"\d\.\d{3} ?€"),
}
# "Is", "are" and "costs" in the larger languages that write a decimal comma.
_LANGUAGE_WITH_A_COMMA = lazy_pattern(
    r"\b(?:ist|sind|beträgt|kostet|est|sont|coûte|es|son|cuesta|é|são|è|sono|zijn|jest|это|равно)\b"
)


class Amount(NamedTuple):
    """A number as it is written, and the scale that follows it: 1.5 and a million, or 5 and 1%."""

    figure: Decimal
    scale: Decimal = Decimal(1)

    def __str__(self) -> str:
        is_percent = self.scale == _PERCENT
        value = self.figure if is_percent else _ARITHMETIC.multiply(self.figure, self.scale)
        is_whole = value == value.to_integral_value() and value.adjusted() < _LONGEST_SHOWN
        written = f"{value:.0f}" if is_whole else f"{float(value):.15g}"
        return written + "%" * is_percent


class Expected(NamedTuple):
    """The numbers that a cell accepts."""

    amounts: list[Amount]
    if_thousands: list[Amount]
    """What it would accept if the point in 3.142 marked thousands, where nothing rules that out."""

    def __str__(self) -> str:
        return " or ".join(map(str, self.amounts))


class Number(CodeCheck):
    """Passes an answer whose number is near enough to its task's."""

    number: Text
    """The task column that the answer's number must equal, within `tolerance`. That is the number
    in `\\boxed{}` or after `####`, or else the last one."""
    tolerance: float = Field(default=0.0, ge=0)
    """For `number`, the largest distance that passes."""
    decimal: Mark | None = None
    """For `number`, the mark before decimals, which settles what 15.000 and 1,234 mean. If unset,
    it is the mark that the column's other cells use."""

    reads_a_column = True
    _mark_of_column: Mark | None = None

    def adapted_to(self, columns: Collection[str], cells: Iterable[Cell]) -> Self:
        texts = (text for cell in cells for text in cell.alternatives if not text.isdecimal())
        adapted = self.model_copy()
        adapted._mark_of_column = _mark_in(map(plain_text, texts))
        return adapted

    def expected(self, cell: Cell) -> Expected:
        if cell.text.isdecimal():  # the usual cell, of which a run may have millions
            return Expected([Amount(Decimal(cell.text))], [])
        found = Expected([], [])
        for text in cell.alternatives:
            if not (number := _only_number(text)):
                continue  # as in "5 | five"
            mark = self.decimal or self._mark_of_column or _mark_in([number.string])
            point, comma = _amount(number, "point"), _amount(number, "comma")
            if mark is None and point != comma:
                # 3.142 is how every program prints that fraction, which 15.000 and 1,234 are not.
                if "," in number["digits"] or number["digits"].endswith("0"):
                    raise ValueError(_two_readings(number))
                found.if_thousands.append(comma)
            found.amounts.append(comma if mark == "comma" else point)
        if not found.amounts or not all(each.figure.is_finite() for each in found.amounts):
            raise ValueError(f"the expected value must be a number, not {quoted(cell.text)}")
        return found

    def fault(self, response: Response, expected: Expected) -> str | None:
        if response.answer.isdecimal():
            readings = [Amount(Decimal(response.answer))]
        elif not (numbers := _numbers_in(response.answer)):
            return f"It has no number, and {expected} was expected."
        elif _is_part_of_more(last := numbers[-1]):
            ending = last.string[max(0, last.start() - 20) : last.end() + 5]
            return f"It gives no single number in {quoted(ending)}, and {expected} was expected."
        else:
            readings = self._readings(last, expected)
        results = {self._is_any(given, expected.amounts) for given in readings}
        if len(results) > 1:
            raise AmbiguousError(_two_readings(last))
        if results.pop():
            return None
        if expected.if_thousands and self._is_any(readings[0], expected.if_thousands):
            raise AmbiguousError(
                f"the expected {expected} could be {expected.if_thousands[0]}. {_SETTLE_IT}"
            )
        return f"Its last number is {readings[0]}, and {expected} was expected."

    def _readings(self, number: regex.Match[str], expected: Expected) -> list[Amount]:
        """Return what an answer's number means, or both meanings where nothing settles it."""
        if number[0].isdecimal():
            return [Amount(Decimal(number[0]))]
        text = number.string
        if mark := _mark_in([text], takes_hints=False) or self.decimal:
            return [_amount(number, mark)]
        marks = {each for each in (self._mark_of_column, _mark_in([text])) if each}
        # A comma before three digits marks thousands, unless something speaks against that.
        is_usual = "," in number["digits"] and not _LANGUAGE_WITH_A_COMMA.search(text)
        if not marks and (is_usual or expected.if_thousands):
            marks = {"point"}
        return [_amount(number, mark) for mark in _SHOWS_MARK if mark in marks or not marks]

    def _is_any(self, given: Amount, accepted: list[Amount]) -> bool:
        """Return whether a number is near one of those accepted, in that one's own scale."""
        if given in accepted:
            return True
        with localcontext(_ARITHMETIC):
            for wanted in accepted:
                # Nobody says 500% for 5, so an expected 5 stands for 5%.
                is_bare_percent = given.scale == _PERCENT and wanted.scale == 1
                is_no_share = is_bare_percent and abs(wanted.figure) > 1
                scaled = given.figure * given.scale / wanted.scale
                if self._is_near(given.figure if is_no_share else scaled, wanted.figure):
                    return True
            for wanted in accepted:
                if 1 in (given.scale, wanted.scale) and self._is_near(given.figure, wanted.figure):
                    if wanted.scale == _PERCENT or (given.scale == _PERCENT and wanted.figure == 1):
                        return True
                    raise AmbiguousError(
                        f"it gives {given} for {wanted}, which is right only if a unit such as % "
                        "or million was left out. Write the expected value with its unit"
                    )
        return False

    def _is_near(self, given: Decimal, wanted: Decimal) -> bool:
        # A reference that a program computed may be 0.30000000000000004.
        slack = 0 if wanted == wanted.to_integral_value() else _FLOAT_ERROR * abs(wanted)
        return abs(given - wanted) <= Decimal(str(self.tolerance)) + slack


def _two_readings(number: regex.Match[str]) -> str:
    point, comma = _amount(number, "point"), _amount(number, "comma")
    return f"'{number[0]}' is {point} with a decimal point, and {comma} with a comma. {_SETTLE_IT}"


def _numbers_in(text: str) -> list[regex.Match[str]]:
    """Return the numbers in the part of a text that is marked as its answer, or else in all."""
    if marked := _MARKED.findall(text):
        text = regex.sub(r"^ *- +", "-", "".join(marked[-1]))  # here it is no list's bullet
    if not _DIGIT.search(plain := plain_text(text)):
        return []
    return list(_NUMBER.finditer(_NOT_A_QUANTITY.sub("…", plain)))


def _is_part_of_more(number: regex.Match[str]) -> bool:
    text, (start, end) = number.string, number.span()
    return bool(_PART_OF_MORE.match(text, start) or _TIMES_A_SYMBOL.match(text, end))


def _only_number(reference: str) -> regex.Match[str] | None:
    """Return the number that a reference gives, if any. Raises ValueError if it has several."""
    numbers = _numbers_in(reference)
    if len(numbers) > 1 and (conclusion := _CONCLUSION.match(numbers[0].string)):
        numbers = [each for each in numbers if each.start() >= conclusion.start(1)] or numbers
    if len(numbers) > 1 or any(map(_is_part_of_more, numbers)):
        raise ValueError(
            f"the expected value must be a number, and {quoted(reference)} is not a single one. "
            "In a worked solution, put it on a last line after ####"
        )
    return numbers[0] if numbers else None


def _mark_in(texts: Iterable[str], takes_hints: bool = True) -> Mark | None:
    """Return the decimal mark that some plain texts use, or None if they show neither or both."""
    shown: set[Mark] = set()
    hinted: set[Mark] = set()
    for text in texts:
        for written in _WRITTEN.findall(text):
            if not _EITHER_WAY.fullmatch(written):
                shown.update(mark for mark, form in _SHOWS_MARK.items() if form.fullmatch(written))
        hinted.update(mark for mark, hint in _HINTS_AT_MARK.items() if hint.search(text))
    marks = shown or (hinted if takes_hints else set())
    return marks.pop() if len(marks) == 1 else None


def _amount(number: regex.Match[str], mark: Mark) -> Amount:
    with localcontext(_ARITHMETIC):
        figure = _decimal(number["digits"], mark)
        if number["divisor"]:
            divisor = _decimal(number["divisor"], mark)
            figure = (Decimal(number["whole"] or 0) * divisor + figure) / divisor
        if number["power"]:
            figure **= Decimal(number["power"])
        figure = figure.scaleb(int(number["exponent"] or 0))
        figure = Decimal("Infinity") if figure.is_nan() else figure
        scale = _SCALES[number["scale"].casefold()] if number["scale"] else Decimal(1)
        return Amount(-figure if number["minus"] else figure, scale)


def _decimal(digits: str, mark: Mark) -> Decimal:
    """Read digits with their marks. `mark` counts only where they could be read either way."""
    if not _EITHER_WAY.fullmatch(digits):
        is_comma = regex.search(r"[ ']\d+,", digits) or _SHOWS_MARK["comma"].fullmatch(digits)
        digits, mark = regex.sub("[ ']", "", digits), "comma" if is_comma else "point"
    if mark == "comma":
        return Decimal(digits.replace(".", "").replace(",", "."))
    return Decimal(digits.replace(",", ""))
