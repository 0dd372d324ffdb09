"""Personal data is replaced by marks, and the numbers that only look like it stay."""

import pytest

from synthesis.core.personal_data import anonymised, count_marks, without_personal_data

REPLACED = {
    "Write to kim.o'neil+shop@mail.example.co.uk.": "Write to [email].",
    "<jörg@bücher.example>, or KIM@EXAMPLE.COM": "<[email]>, or [email]",
    "メールはtaro@example.jpです": "メールは[email]です",
    "/reset?user=kim%40example.com&x=1": "/reset?user=[email]&x=1",
    "It is 4111 1111 1111 1111, until 12/28": "It is [card], until 12/28",
    "4111-1111-1111-1111 12/28 123": "[card] 12/28 123",
    "I paid with 5555555555554444.": "I paid with [card].",
    "3782 822463 10005 or 378282246310005": "[card] or [card]",
    "My card is 4111 1111 1111 1112": "My card is [card]",
    "Pay for my order: 4111 1111 1111 1111": "Pay for my order: [card]",
    "カード番号は４１１１１１１１１１１１１１１１です": "カード番号は[card]です",
    "+1 415 555 0132 or +44 (0)20 7946 0958.": "[phone] or [phone].",
    "+14155550132, (+49) 30 901820": "[phone], [phone]",
    "+1-415-555-0132": "[phone]",
    "Try (415) 555-0132, 415.555.0132 or 1-800-555-0199x12": "Try [phone], [phone] or [phone]x12",
    "020 7946 0958 / 07700 900123": "[phone] / [phone]",
    "01 99 00 12 34 et 01.99.00.12.34": "[phone] et [phone]",
    "090-1234-5678です": "[phone]です",
    "Call me on 4155550132 about order 4821937465": "Call me on [phone] about order 4821937465",
    "My phone number is 555-0132.": "My phone number is [phone].",
    "7,4111111111111111,12,415-555-0132,415-555-0133": "7,[card],12,[phone],[phone]",
    "07700900123, (11) 91234-5678, phone-415-555-0132": "[phone], [phone], phone-[phone]",
    "4155550132 is my phone number": "[phone] is my phone number",
    "On 2026-03-14 415-555-0132 rang": "On 2026-03-14 [phone] rang",
}
KEPT = [
    "on 2026-03-14, 14.03.2026, 03/14/2026 10:30, 01-02-2026 14:30 and 2026-03-14T10:30:00+01:00",
    "Call me on 2026-03-14, or call on 01.02.2026, or call between 09.00-17.30",
    "Order 112-4821937-4650123, WH-4821, #4821937465, 4821937465 and ORD-415-555-0132",
    "order number 415-555-0132, invoice no. 0123-456789, and the phone of order 48219374",
    "Tracking number 4111111111111111, and 1234567890123456",
    "version 10.0.19045.3803, v1.2.3, react@18.2.0-rc.next, logo@2x.png, git@github.com:a/b.git",
    "It costs $1,299.99, 1 299 000 €, 0.000012345678 or 12.345.678,90, up +12.5%",
    "The phone costs $1299000 or 1299000 €, and the phone is at 192.168.100.200",
    "ISBN 978-3-16-148410-0, ZIP 02139-4307, at +40.7127753,-74.0059728, 2+12345678",
    "0af76519-16cd-43dd-8448-211112345678 at 1767189600000 or 20260314103000",
    "Sort 0 1 2 3 4 5 6 7 8 9 10, and 01 02 03",
    "Better Call Saul (2015-2022), ISBN 0306406152, and this phone costs 1.299.000,00",
    "Ask @kim at 5 pm",
]


@pytest.mark.parametrize("text", REPLACED)
def test_an_address_a_card_or_a_phone_number_becomes_a_mark(text):
    assert without_personal_data(text) == REPLACED[text]


@pytest.mark.parametrize("text", KEPT)
def test_dates_orders_versions_and_prices_stay(text):
    assert without_personal_data(text) == text


def test_a_whole_value_loses_its_secrets_too_and_a_field_s_name_says_what_a_number_is():
    value = {"phone": "4155550132", "order": "4155550132", "said": ["password=Tr0ub4dor3 a@b.org"]}
    clean = anonymised(value)
    assert (clean["phone"], clean["order"]) == ("[phone]", "4155550132")
    assert count_marks(clean) == {"[phone]": 1, "[email]": 1, "[secret]": 1}
