"""Replaces e-mail addresses, card numbers and phone numbers by marks such as `[email]`.

A number is known by its form, or by the words before it. One that has neither, such as ten digits
on their own, stays, since it is more often an order than a phone. Names and street addresses stay.
"""

import re
from collections import Counter
from typing import TypeVar

import regex
from pydantic_core import to_json

from synthesis.core.secrets import MARK, redacted, rewritten

Value = TypeVar("Value")

PERSONAL_MARK = re.compile(r"\[(?:email|card|phone)\]")

# Not any letter, since Chinese and Japanese put no space between a sentence and an address in it.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{M}"
_EMAIL = regex.compile(
    rf"(?!git@)(?<![{_LETTER}\d_])[{_LETTER}\d_][{_LETTER}\d_.%+'-]{{0,63}}(?:@|\uff20|%40)"
    r"(?!\d+\.\d|\dx\.)"  # react@18.2.0-rc.next is a version, and logo@2x.png a picture
    rf"(?:[{_LETTER}\d-]{{1,63}}\.){{1,8}}[{_LETTER}]{{2,24}}"
)
_DASH = r"\-\u2010-\u2015\uff0d"
_GAP = rf"[ \u00a0\u202f.{_DASH}]"
# A number that is part of a word, a code, a longer number or a price is none of these.
_START = r"(?<![A-Za-z\d_$€£¥])(?<![A-Z\d]-)(?<!\d\.)"
_END = rf"(?!\d|(?!x|ext)[A-Za-z_]|[.{_DASH}]\d| ?[€£%])"
_CARD = re.compile(
    rf"{_START}(?:\d{{4}}(?:{_GAP}{{1,3}}\d{{4}}){{3}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}"
    rf"|(?:\d{{4}}{_GAP}){{3}}\d{{3}}|\d{{13,19}}){_END}"
)
_CARD_START = re.compile(r"[3-6]\d{13}|2[2-7]\d{14}$")
_PART = rf"(?:{_GAP}?\(\d{{1,5}}\)|(?:{_GAP}|/)?\d)"
_PHONE_FORMS = (
    rf"\(?[+\uff0b] ?[1-9](?!\d{{0,2}}\.\d{{5,9}}(?!\d))(?:\d{{0,2}}\))?{_PART}{{7,14}}",
    rf"(?:1{_GAP})?(?:\(\d{{3}}\){_GAP}?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}",  # North America
    rf"\(?0(?=\d{{1,4}}(?:\)|/|{_GAP}))(?:\d{{1,4}}\))?{_PART}{{7,14}}",  # most other countries
    rf"0[1-9]\d{{8,9}}|\(\d{{2,4}}\) ?\d{{3,5}}{_GAP}\d{{4}}",
    r"\d{9,12}(?= is my (?:phone|mobile|cell))",
)
_PHONE = re.compile(rf"{_START}(?:{'|'.join(_PHONE_FORMS)}){_END}")
_ANY_NUMBER = re.compile(rf"{_START}(?:\(\d{{1,5}}\)|\d){_PART}{{6,14}}{_END}")
# A date, an IP address, opening hours, a decimal, a ZIP code or a span of years.
_NO_PHONE = re.compile(
    r"\d\d?([./-])\d\d?\1(?:19|20)\d\d(?!\d)|(?:19|20)\d\d([./-])[01]?\d\2[0-3]?\d(?!\d)"
    r"|\d{1,3}(?:\.\d{1,3}){3}$|\d\d?\.[0-5]\d.\d\d?\.[0-5]\d$|\d{1,3}\.\d{5,}$|\d{5}-\d{4}$"
    r"|(?:19|20)\d\d.(?:19|20)\d\d$"
)
_SAYS_PHONE = re.compile(
    r"(?i)(?:(?<![a-z\[])(?:(?:tele)?phone|tel[eé]fon[eo]?|téléphone|tel|mobile?|cell|fax|whatsapp"
    r"|sms|call(?: ?back)?|(?:text|ring|reach|contact) (?:me|us)|my number)(?![a-z])"
    r"|電話|电话|携帯|手机|전화|телефон)\D{0,25}$"
)
_SAYS_CARD = re.compile(r"(?i)(?<!\[)(?:card|visa|amex|karte|carte|tarjeta|カード|卡)\D{0,25}$")
_SAYS_OTHER = re.compile(
    r"(?i)(?<![a-z])(?:order|invoice|tracking|parcel|ticket|ref(?:erence)?|booking|serial|isbn|imei"
    r"|sku|part|costs?|price|version|build|id)(?:[\s_:#.]|number|no|id|is|was){0,6}$"
)
_MANY_DIGITS = re.compile(r"\d(?:\D{0,3}\d){6}")
_LOOK_BACK = 45


def anonymised(value: Value) -> Value:
    """Return a text, a record or any JSON value without its secrets and personal data."""
    return rewritten(redacted(value), without_personal_data)


def count_marks(value: object) -> dict[str, int]:
    """Return how many marks of each kind, such as `[email]` or `[secret]`, a value holds."""
    text = to_json(value).decode()
    return dict(Counter([*PERSONAL_MARK.findall(text), *("[secret]" for _ in MARK.findall(text))]))


def without_personal_data(text: str, label: str = "") -> str:
    """Return a text with marks for its personal data. `label` is its name, such as `phone: `."""
    if "@" in text or "\uff20" in text or "%40" in text:
        text = _EMAIL.sub("[email]", text)
    if not _MANY_DIGITS.search(text):
        return text

    def before(found: re.Match[str]) -> str:
        return (label + found.string[max(found.start() - _LOOK_BACK, 0) : found.start()]).rstrip()

    def card(found: re.Match[str]) -> str:
        digits = "".join(str(int(each)) for each in found[0] if each.isdecimal())
        is_valid = _CARD_START.match(digits) and _passes_luhn(digits)
        # A mistyped card number is still nearly all of one, and a valid one in groups is no order.
        is_named = _SAYS_OTHER.search(before(found)) and not (is_valid and " " in found[0])
        return (
            "[card]"
            if (is_valid or _SAYS_CARD.search(before(found))) and not is_named
            else found[0]
        )

    def phone(found: re.Match[str]) -> str:
        has_the_form = found.re is _PHONE and sum(map(str.isdecimal, found[0])) > 8
        is_named = _SAYS_OTHER.search(before(found)) and "+" not in found[0]
        is_phone = (has_the_form or _SAYS_PHONE.search(before(found))) and not is_named
        return "[phone]" if is_phone and not _NO_PHONE.match(found[0]) else found[0]

    return _ANY_NUMBER.sub(phone, _PHONE.sub(phone, _CARD.sub(card, text)))


def _passes_luhn(digits: str) -> bool:
    """Say whether a number ends with the check digit that every payment card has."""
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(each, 10)) for each in doubled) % 10 == 0
