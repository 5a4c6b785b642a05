"""The HTML report in a real Chromium, at phone and desktop width."""

import pytest

from tests import browsers
from tests.browsers import faults_of, needs_chromium, opened
from tests.reports import selection

pytestmark = [needs_chromium, pytest.mark.usefixtures("few_reruns")]
browser = browsers.browser


@pytest.mark.parametrize(
    ("name", "width"),
    [
        *((name, 360) for name in ("exact", "odd names", "stop", "yes/no", "50 levels", "dates")),
        *((name, 1280) for name in ("odd names", "yes/no")),
    ],
)
@pytest.mark.sampled(4)
def test_no_overflow_error_request_or_serious_finding(browser, name, width, tmp_path):
    with opened(
        browser, selection(name).report(tmp_path / "r.html", accent="#ffcc00"), width
    ) as page:
        assert faults_of(page) == []
