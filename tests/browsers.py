"""Opens reports in a real Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

# The headless shell opens a page in a third of the time.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
CHROMIUM = next(filter(None, map(shutil.which, _PROGRAMS)), None)
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--font-render-hinting=none",  # so that the headless shell measures text as a browser does
]

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

_SPILLING = """() => [...document.querySelectorAll('main *')].filter(element => {
    const box = element.getBoundingClientRect();
    const frame = (element.ownerSVGElement || document.documentElement).getBoundingClientRect();
    const outside = box.right > frame.right + 1 || box.left < frame.left - 1;
    return outside && box.width && !element.closest('.scroll');
}).map(element => element.outerHTML.slice(0, 120))"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@contextmanager
def opened(browser, path, width=1280, **options):
    """Fails if the page logs anything, raises an error or asks for anything but itself."""
    page = browser.new_page(viewport={"width": width, "height": 800}, **options)
    problems, requests = [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert problems == []
    yield page
    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    page.close()


def faults_of(page):
    """Lists what spills over the page's width, and what axe finds serious."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    violations = Axe().run(page).response["violations"]
    serious = [each["id"] for each in violations if each["impact"] in ("serious", "critical")]
    return [*page.evaluate(_SPILLING), *serious]
