"""Pictures and PDFs on the report and the labelling page, in a real browser."""

import base64
import random
import re
import shutil
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfWriter
from pypdf.actions import JavaScript

import judge
from judge.views.render import pictures

SECRET = "made-by-the-new-arm"
# The colour in the middle of each picture, as the browser draws it.
COLOURS = """(images) => Promise.all(images.map(async (image) => {
  await image.decode();
  const canvas = new OffscreenCanvas(9, 9).getContext("2d");
  canvas.drawImage(image, 0, 0, 9, 9);
  const [r, g, b] = canvas.getImageData(4, 4, 1, 1).data;
  return r > 100 ? "red" : g > 100 ? "green" : b > 100 ? "blue" : "black";
}))"""


def saved(picture, kind, **settings):
    picture.save(written := BytesIO(), kind, **settings)
    return written.getvalue()


def photo(colour, size=(80, 60)):
    exif = Image.Exif()
    exif[0x013B] = SECRET  # the artist
    return saved(Image.new("RGB", size, colour), "JPEG", exif=exif, comment=SECRET)


def pdf(*colours):
    first, *rest = (Image.new("RGB", (60, 80), colour) for colour in colours)
    writer = PdfWriter(BytesIO(saved(first, "PDF", save_all=True, append_images=rest)))
    writer.add_metadata({"/Author": SECRET})
    writer.add_open_action(JavaScript("app.alert('ran')"))
    writer.write(written := BytesIO())
    return written.getvalue()


def svg(address):
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9" onload="top.ran = 1">
      <title>{SECRET}</title><script>top.ran = 1; fetch("{address}")</script>
      <image href="{address}" width="1" height="1"/><rect width="9" height="9" fill="blue"/>
    </svg>""".encode()


def always_a_tie(question, a, b, files, files_a, files_b):
    return "tie"


def run_with(asked, old, new, tasks=2):
    """Makes a run in which every task has the same files."""
    answers = [[judge.Response(answer=text, files=files)] * tasks for text, files in (old, new)]
    every = [judge.Task(id=f"t{n}", question=f"What is {n}?", files=asked) for n in range(tasks)]
    judge.compare(*answers, tasks=every, judge=always_a_tie, out="run")


def colours(within):
    return within.locator("img").evaluate_all(COLOURS)


def embedded(path):
    sources = re.findall(r'<img src="data:[^,]*,([^"]*)"', Path(path).read_text())
    return [*map(base64.b64decode, sources)]


@pytest.fixture
def run(provider):
    Path(f"{SECRET}.jpg").write_bytes(photo("red"))
    drawing = "A **drawing**.", [svg(f"{provider.url}/x")]
    run_with([f"{SECRET}.jpg"], drawing, ("", [pdf("green", "blue", "red")]))


def test_a_moved_run_shows_each_file_with_its_owner_and_runs_nothing(run, visit, provider):
    Path(f"{SECRET}.jpg").unlink()
    shutil.move("run", "moved")
    judge.analyze("moved")
    shutil.move("moved/report.html", "alone.html")
    page = visit("alone.html")
    expect(page.locator("#listing td").first).to_contain_text("[picture] What is 0?")
    page.get_by_role("link", name="t1").click()
    for view in ("Formatted", "Raw", "Word diff"):
        page.get_by_role("button", name=view).click()
        assert colours(page.locator("#task")) == ["red", "blue", "green"]
    assert [colours(each) for each in page.locator(".answer").all()] == [["blue"], ["green"]]
    page.get_by_role("button", name="PDF, 3 pages").click()
    expect(page.locator("#zoom")).to_be_visible()
    assert colours(page.locator("#zoom")) == ["green", "blue", "red"]
    page.keyboard.press("Escape")
    expect(page.locator("dialog[open]")).to_have_id("task")
    assert len(embedded("alone.html")) == 1 + 1 + 3
    assert (page.evaluate("window.ran"), provider.fetched) == (None, [])


def test_the_labelling_page_is_blind_and_zooms_by_key_and_by_touch(run, browser, provider):
    file = judge.label("run").file
    assert not any(SECRET.encode() in data for data in (file.read_bytes(), *embedded(file)))
    with browser.new_context(viewport={"width": 390, "height": 844}, has_touch=True) as context:
        page = context.new_page()
        page.goto(file.resolve().as_uri())
        question, *answers = map(colours, page.locator(".pane").all())
        assert (question, sorted(answers)) == (["red"], [["blue"], ["green"]])

        def width():
            return page.locator("#zoom img").bounding_box()["width"]

        page.locator(".file").first.tap()
        expect(page.locator("#zoom")).to_be_visible()
        page.get_by_role("button", name="Zoom in").tap()
        assert width() == 585
        page.get_by_role("button", name="Close").tap()
        page.locator(".file").first.press("Enter")
        expect(page.locator("#zoom")).to_be_visible()
        for key, expected in (("a", 390), ("+", 585), ("+", 877), ("-", 585), ("0", 390)):
            page.keyboard.press(key)
            assert width() == expected
        page.keyboard.press("Escape")
        expect(page.locator("#progress")).to_have_text("Pair 1. 0 of 2 labelled")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert (page.evaluate("window.ran"), provider.fetched) == (None, [])


def test_past_the_limit_a_report_says_where_a_file_is_and_labelling_is_refused(visit, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_CHARACTERS", 1)
    run_with([photo("red")], ("None.", []), ("This.", [photo("blue")]))
    page = visit("run/report.html", "#task=t0")
    expect(page.locator("#count")).to_contain_text("no room for 1 of the pictures and PDFs")
    assert colours(page.locator("#task")) == ["red"]
    path = page.locator(".file.absent").inner_text().split()[-1]
    assert Path("run", path).read_bytes() == photo("blue")
    with pytest.raises(judge.InputError, match="Give a smaller --sample"):
        judge.label("run")


@pytest.mark.slow
def test_a_large_photo_is_made_smaller_and_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[0x013B], exif[0x0112] = SECRET, 6  # the camera was held on its side
    noise = Image.frombytes("L", (3000, 600), random.Random(0).randbytes(3000 * 600))
    run_with([saved(noise, "JPEG", exif=exif, xmp=SECRET.encode())], ("A.", []), ("B.", []))
    [data] = embedded(judge.label("run").file)
    assert Image.open(BytesIO(data)).size == (400, 2000)
    assert SECRET.encode() not in data
