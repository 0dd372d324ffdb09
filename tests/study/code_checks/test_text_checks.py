"""`equals` and `contains` pass what a careful reader would, and nothing else."""

# ruff: noqa: RUF001
import pytest

EQUALS = [
    (
        "Lisbon",
        ["lisbon!", "**Lisbon**", "“Lisbon”", "`Lisbon`", "# Lisbon", "- Lisbon"],
        ["Lisbo"],
    ),
    (
        "Lisbon",
        ["Ｌｉｓｂｏｎ", "Lis\u00adbon\u200b", "\\boxed{\\text{Lisbon}}"],
        ["", "not Lisbon"],
    ),
    ("the Nile", ["Nile", "The Nile."], ["the", "Blue Nile"]),
    ("An apple", ["apple", "the apple"], ["an"]),
    ("The", ["the."], ["a", ""]),
    ("A", ["(a)", "A.", "*A*"], ["An", "A+", "A-", "A*", "B"]),
    ("B, D", ["b,d", "B D"], ["D", "BD", "A, B, D"]),
    ("D", [], ["A, D", "A D", "A or D"]),
    ("[1, 2, 3]", ["[1,2,3]", "[1, 2,3]"], ["[1,2.3]", "[1,23]"]),
    ("[1,2,3]", ["[1, 2, 3]"], ["[1, 2.3]"]),
    ("A minor", ["a minor"], ["D minor"]),
    ("B+", ["b+."], ["B", "B-", "B++"]),
    ("AB−", ["AB-"], ["AB", "AB+"]),
    ("F#", ["f#"], ["F", "F++"]),
    ("y ≥ 2", ["y>=2", "$y \\geq 2$"], ["y > 2", "y <= 2", "y 2"]),
    ("y != 2", ["y ≠ 2"], ["y = 2"]),
    ("(a+b)*c", ["(a + b) × c"], ["a+b*c", "(a-b)*c"]),
    ("x-y", ["x − y"], ["xy", "x+y", "x y"]),
    ("-x", ["−x"], ["x"]),
    ("[0, 1)", ["[0,1)"], ["(0, 1)", "[0, 1]"]),
    ("x²", ["x^2", "$x^{2}$"], ["x2", "x³"]),
    ("6!", ["6!"], ["6"]),
    ("6'", ["6’"], ['6"']),
    (".NET", [".net."], ["net"]),
    ("|x|", ["|x|"], ["x"]),
    ("7", ["7.0", "7.", "٧", "७", "７"], ["-7", "7%", "7.5", "70", "07", ".7", "7+", "7 million"]),
    ("2000", ["2,000", "2 000", "2'000", "2,000.00"], ["2.000", "2,00", "200"]),
    ("2", [], ["2.000", "2,000"]),
    ("0.50", [".5", "0,5"], ["5", "0.05"]),
    ("7%", ["7 %", "7 percent", "7.0\\%"], ["7"]),
    ("-$7", ["$-7"], ["$7", "-€7"]),
    ("9:05", ["09:05"], ["905", "9.05", "9:5"]),
    ("3/4", ["¾", "\\frac{3}{4}"], ["34", "3.4"]),
    ("1914-1918", ["1914–1918", "1914 - 1918"], ["19141918"]),
    ("1, 2, 3", ["1,2,3"], ["123"]),
    ("Python 3.10", ["python 3.10."], ["Python 3.1", "Python 310"]),
    ("1.2.30", [], ["1.2.3", "12.30"]),
    ("5 kg", ["5kg"], ["5 g"]),
    ("U.S.", ["US", "u.s"], ["U"]),
    ("J. R. R. Tolkien", ["J.R.R. Tolkien", "JRR Tolkien"], []),
    ("e-mail", ["email", "E mail"], []),
    ("Wendy's", ["Wendy’s", "Wendys"], ["Wendy"]),
    ("salt & pepper", ["salt and pepper"], ["salt pepper"]),
    ("año", ["an\u0303o", "AÑO"], ["ano"]),
    ("Straße", ["STRASSE"], []),
    ("İzmir", ["izmir"], []),
    ("大阪", ["「大阪」。"], ["大阪府"]),
    ("कम", ["कम।"], ["काम"]),
    ("?", ["?"], ["!", ""]),
    ("👍", ["👍"], ["👎"]),
]
CONTAINS = [
    (
        "Oslo",
        ["Oslo's port", "„Oslo“", "Oslo–Bergen", "**Oslo**", "_Oslo_", "Oslo/Bergen"],
        ["Osloer"],
    ),
    ("Oslo", ["首都是Oslo。", "Oslo입니다", "an Oslo-based firm", "d'Oslo", "Oslo…"], []),
    ("the Hague", ["In Hague.", "THE\nHAGUE"], []),
    ("A", ["A", "It is (A).", "A is right.", "A) Rome", "Take A since it fits"], ["B is a fit."]),
    ("A", ["answer: a"], ["A good choice is B.", "A+", "At 9 a.m."]),
    ("I", ["I", "It is I."], ["I think it is B.", "I'm for B"]),
    ("D", ["D."], ["I'd say B.", "Washington D.C.", "d'abord B", "the D-pad"]),
    ("hepatitis A", ["Hepatitis A spreads."], ["Hepatitis B", "Is hepatitis a virus?"]),
    ("A major", ["in A major"], ["in C major"]),
    ("A vitamin C", ["take vitamin C daily", "It is vitamin C"], ["vitamin D", "plan B"]),
    ("a dog", ["It is the dog."], ["a hotdog"]),
    ("C", ["in C, mostly"], ["C++", "C#", "C'est B"]),
    ("C++", ["C++17", "(c++)"], ["C", "C#"]),
    ("can", ["You can."], ["You can’t."]),
    ("toxic", ["It is toxic"], ["It is non-toxic."]),
    ("spam", [], ["not_spam"]),
    (
        "8",
        ["$8", "8kg", "有8个", "8.00", "Score: 8.", "- 8"],
        ["8.5", "0.8", "-8", "8%", "8,000", "18"],
    ),
    ("8", ["$8$"], ["8:30", "8/9", "6-8", "B8", "8th", "是-8度", "-$8", "8 million"]),
    ("1980", ["(1980)"], ["the 1980s"]),
    ("1500", ["about 1,500 of them"], ["1.500", "21,500"]),
    ("上海", ["他住在上海市。"], ["海上"]),
    ("五", ["答案是五。"], ["答案是十五。"]),
    ("インド", ["それはインドです", "ｲﾝﾄﾞ"], ["インドネシアです"]),
    ("인도", ["인도에서 왔다", "정답은 인도입니다"], ["인도네시아입니다", "무인도"]),
    ("เชียงใหม่", ["เขาอยู่ที่เชียงใหม่ครับ"], ["เชียงราย"]),
    ("राम", ["वह राम है।"], ["रामायण", "आराम"]),
    ("دمشق", ["هي دِمَشق،", "يسكن بدمشق"], ["دمشقي"]),
    ("חיפה", ["הוא גר בחיפה."], []),
    ("...", ["Well…"], ["Well."]),
]


@pytest.mark.parametrize(("cell", "passing", "failing"), EQUALS)
def test_equals(assert_grades, cell, passing, failing):
    assert_grades({"equals": "want"}, cell, passing, failing)


@pytest.mark.parametrize(("cell", "passing", "failing"), CONTAINS)
def test_contains(assert_grades, cell, passing, failing):
    assert_grades({"contains": "want"}, cell, passing, failing)


@pytest.mark.parametrize(
    ("settings", "passing", "failing"),
    [
        ({"contains": "wants", "literal": True}, ["She WANTS it."], ["cell"]),
        ({"contains": "want", "literal": True}, ["I want it."], ["cell", "unwanted"]),
        ({"contains": "Sources:"}, ["sources: none"], ["Sources are rare."]),
        ({"contains": "I don't know"}, ["I don’t  know."], ["I know"]),
        ({"contains": "the end"}, ["The end."], ["An end."]),
        ({"contains": "```"}, ["```py\n1\n```"], ["1"]),
        ({"contains": "https://"}, ["See https://example.com"], ["https"]),
        ({"contains": "price="}, ["price=3"], ["price 3"]),
    ],
)
def test_a_literal_text_keeps_its_punctuation(assert_grades, settings, passing, failing):
    assert_grades(settings, "cell", passing, failing)


def test_squad_is_the_benchmarks_rule_with_its_faults(assert_grades):
    equals, contains = ({kind: "want", "normalize": "squad"} for kind in ("equals", "contains"))
    assert_grades(equals, "The C++ 2.5", ["c 25", "a C, -25!"], ["C 2 5", "“C” 25"])
    assert_grades(contains, "hepatitis A", ["It is hepatitis B."], ["hepatitis’"])


def test_a_reference_may_begin_with_an_article_and_end_in_a_letter(assert_grades):
    assert_grades({"contains": "want"}, "A vitamin C", ["Take vitamin C"], ["Take vitamin D"])


def test_texts_that_differ_in_their_letters_can_still_be_the_same_words(assert_grades):
    for check in ("equals", "contains"):
        assert_grades({check: "want"}, "salt and pepper", ["Salt & pepper"], ["salt or pepper"])
        assert_grades({check: "want"}, "5% of it", ["5 per cent of it"], ["5 cents of it"])
        assert_grades({check: "want"}, "An old town", ["the old town"], ["the bold town"])
