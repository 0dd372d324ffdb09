"""A headless browser, for the tests and the benchmark. It is Chromium, or the Firefox that
JUDGE_TEST_FIREFOX names."""

import asyncio
import base64
import os
import re
import shutil
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FIREFOX = os.environ.get("JUDGE_TEST_FIREFOX")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
OWN_ADDRESS = r"file:.*\.html|blob:|data:"
HOSTILE = (
    "=1+1 </script><script>window.ran=1</script><img src=x onerror='window.ran=1'> "
    "<a href='http://127.0.0.1/x'>link</a> ![x](http://127.0.0.1/x) \x1b[2J {{ 7*7 }} <!--"
)


@contextmanager
def launched():
    with sync_playwright() as playwright:
        if FIREFOX:  # this channel drives an ordinary Firefox, over WebDriver BiDi
            started = playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        else:
            started = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield started
        started.close()


@pytest.fixture(scope="session")
def session_browser():
    if not (CHROMIUM or FIREFOX):
        pytest.skip("Chromium is not installed")
    with launched() as started:
        loop = asyncio.get_running_loop()
        yield started, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def browser(session_browser):
    """Playwright leaves its event loop running, which would break `asyncio.run` in other tests."""
    started, loop = session_browser
    asyncio._set_running_loop(loop)
    yield started
    asyncio._set_running_loop(None)


@pytest.fixture
def visit(browser):
    """Opens a file. It must raise no error, and ask for nothing but itself."""
    context, problems = browser.new_context(), []
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda r: re.match(OWN_ADDRESS, r.url) or problems.append(r.url))

    def go(path, fragment=""):
        page.goto(Path(path).resolve().as_uri() + fragment)
        wait_until_drawn(page)
        return page

    yield go
    context.close()
    assert problems == []


def wait_until_drawn(page):
    """Waits until the tasks are listed, and every visible chart is drawn at its present width."""
    page.evaluate("""async () => {
      const drawn = (plot) => plot.querySelector("svg")?.width.baseVal.value === plot.clientWidth;
      const plots = [...document.querySelectorAll(".plot")], started = Date.now();
      const isBusy = () => document.querySelector("[aria-busy=true]");
      while (isBusy() || !plots.every((plot) => !plot.checkVisibility() || drawn(plot))) {
        if (Date.now() - started > 30000) throw new Error("The page was not drawn.");
        await new Promise(requestAnimationFrame);
      }
    }""")


def data_of_page(path):
    """The JSON text of a report page's tasks, which the file holds compressed."""
    parts = re.findall(r'type="text/plain">(.*?)<', Path(path).read_text("utf-8"))
    return "\n".join(zlib.decompress(base64.b64decode(part)).decode() for part in parts)
