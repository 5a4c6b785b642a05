"""The author's accent colour and logo, and the bundled font."""

import base64
import re
from functools import cache
from pathlib import Path
from typing import Any

from formsel.errors import OptionError, listing
from formsel.options.style import ReportOptions
from formsel.support.paths import TEMPLATES

_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml"}
_LARGEST_LOGO = 5 * 2**20
_FONTS = {400: "Inter-Regular.otf", 600: "Inter-SemiBold.otf"}
_MOST_TEXT_LUMINANCE = 0.16  # WCAG's contrast of 4.5 against the lightest background used


def look(style: ReportOptions) -> dict[str, Any]:
    """Gives the part of every page's context that the style sheet needs."""
    accent, accent_text = colours(style.accent)
    return {
        "accent": accent,
        "accent_text": accent_text,
        "logo": _logo(style.logo),
        "fonts": _fonts(),
        "paper": style.paper,
    }


def colours(accent: str) -> tuple[str, str]:
    """Gives the accent, and a shade of it that is dark enough for text and thin lines."""
    if not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", accent):
        raise OptionError(f'accent={accent!r} must be a hex colour, such as "#0b5c8e".')
    digits = accent[1:] if len(accent) == 7 else "".join(2 * digit for digit in accent[1:])
    rgb = list(bytes.fromhex(digits))
    while _luminance(rgb) > _MOST_TEXT_LUMINANCE:
        rgb = [int(channel * 0.95) for channel in rgb]
    return accent, "#" + bytes(rgb).hex()


def _luminance(rgb: list[int]) -> float:
    linear = (((channel / 255 + 0.055) / 1.055) ** 2.4 for channel in rgb)
    return float(sum(w * c for w, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True)))


def _logo(path: Path | None) -> str | None:
    if path is None:
        return None
    kind, content = logo_content(path)
    return _embedded(f"image/{kind}", content)


def logo_content(path: Path) -> tuple[str, bytes]:
    """Gives the image's kind, and its bytes."""
    if path.suffix.lower() not in _IMAGE_TYPES:
        raise OptionError(f"The logo '{path}' must end in one of {listing(_IMAGE_TYPES)}.")
    try:
        if path.stat().st_size > _LARGEST_LOGO:
            raise OptionError(f"The logo '{path}' is over 5 MB. Use a smaller image.")
        return _IMAGE_TYPES[path.suffix.lower()], path.read_bytes()
    except OSError as error:
        raise OptionError(
            f"Cannot read the logo '{path}': {error.strerror}. Check the path."
        ) from error


@cache
def _fonts() -> dict[int, str]:
    folder = TEMPLATES / "fonts"
    return {
        weight: _embedded("font/otf", (folder / name).read_bytes())
        for weight, name in _FONTS.items()
    }


def _embedded(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
