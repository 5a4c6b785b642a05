"""Takes the manual's pictures of the files that its pages write."""

import io
import subprocess
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageChops, ImageOps
from playwright.sync_api import sync_playwright

from tests.browsers import CHROMIUM, FLAGS, opened
from tests.manual.pages import ROOT

_WIDTH, _MARGIN, _COLOURS = 1_000, 20, 64


class Picture(NamedTuple):
    page: str
    """The page whose code writes the file."""
    file: str
    part: str | int
    """A CSS selector in an HTML file, or the number of a slide."""


PICTURES = {
    "page-1": Picture("README.md", "examples/reports/homes.html", "#summary"),
    "first-report": Picture("quick-start.md", "homes.html", "#summary"),
    "card": Picture("quick-start.md", "homes.html", "#factor-1"),
    "churn": Picture("who-leaves.md", "churn.html", "#summary"),
    "segments": Picture("who-leaves.md", "churn.html", "#segments"),
    "curves": Picture("survival.md", "staying.html", "#outcome"),
    "classes": Picture("ratings-and-choices.md", "types.html", "#outcome"),
    "bridge": Picture("explain-a-gap.md", "air.html", "#focus"),
    "changes": Picture("what-changed.md", "changes.html", "#summary"),
    "what-if": Picture("predict.md", "prices.html", "#what-if"),
    "checks": Picture("stepwise.md", "stepwise.html", "#trust"),
    "labelled": Picture("slides.md", "loans.html", "#summary"),
    "slide": Picture("slides.md", "loans.pptx", 5),
}


def take_pictures(page):
    """The page's code must have been run in the present folder."""
    for name, picture in PICTURES.items():
        if picture.page == page.name:
            take = _of_html if picture.file.endswith(".html") else _of_slide
            image = Image.open(io.BytesIO(take(Path(picture.file).resolve(), picture.part)))
            _compact(image.convert("RGB")).save(ROOT / f"docs/pictures/{name}.png", optimize=True)


def _of_html(path, selector):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        with opened(browser, path, 900, device_scale_factor=2) as page:
            return page.locator(selector).screenshot()


def _of_slide(path, number):
    convert = ["soffice", "--headless", "--convert-to", "pdf", path]
    subprocess.run(convert, check=True, capture_output=True)
    only = ["-f", str(number), "-l", str(number)]
    draw = ["pdftoppm", "-png", "-r", "200", *only, f"{path.stem}.pdf"]
    return subprocess.run(draw, check=True, capture_output=True).stdout


def _compact(image):
    content = ImageChops.difference(image, Image.new("RGB", image.size, "white")).getbbox()
    fitted = ImageOps.contain(image.crop(content), (_WIDTH, 10 * _WIDTH), Image.Resampling.BOX)
    framed = ImageOps.expand(fitted, _MARGIN, "white")
    return framed.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, 4, dither=Image.Dither.NONE)
