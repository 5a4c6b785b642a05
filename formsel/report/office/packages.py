"""Office files as zip packages: an author's template going in, and the same bytes coming out."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image

from formsel.errors import OptionError
from formsel.options.style import ReportOptions
from formsel.report.branding import logo_content
from formsel.support.spreadsheets import FIXED_DATE

_LARGEST = 200 * 2**20
# XML 1.0 cannot hold these, and a column's name may.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_TEMPLATE_TYPES = {
    b"presentationml.template.main": b"presentationml.presentation.main",
    b"wordprocessingml.template.main": b"wordprocessingml.document.main",
}


def writable(text: str) -> str:
    return _UNWRITABLE.sub(" ", text)


def opened(path: Path, option: str, reader: Callable[[io.BytesIO], Any]) -> Any:
    """Opens an author's file. The libraries refuse a .potx or .dotx, which differs only in type."""
    kinds = ".pptx or .potx" if option.startswith("pptx") else ".docx or .dotx"
    try:
        with zipfile.ZipFile(path) as package:
            if sum(each.file_size for each in package.infolist()) > _LARGEST:
                raise OptionError(f"{option}='{path}' holds over 200 MB. Use a smaller file.")
            parts = {name: package.read(name) for name in package.namelist()}
        for old, new in _TEMPLATE_TYPES.items():
            parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(old, new)
        return reader(io.BytesIO(_zipped(parts)))
    except OSError as error:
        raise OptionError(
            f"Cannot read {option}='{path}': {error.strerror}. Check the path."
        ) from error
    except (KeyError, SyntaxError, ValueError, zipfile.BadZipFile) as error:
        raise OptionError(f"{option}='{path}' is not a {kinds} file. Save it as one.") from error


def saved(file: Any, title: str) -> bytes:
    properties, content = file.core_properties, io.BytesIO()
    properties.title = writable(title)[:255]
    properties.author = properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = FIXED_DATE
    file.save(content)
    with zipfile.ZipFile(content) as package:
        return _zipped({name: package.read(name) for name in package.namelist()})


def _zipped(parts: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as package:
        for name, part in parts.items():
            entry = zipfile.ZipInfo(name, FIXED_DATE.timetuple()[:6])
            package.writestr(entry, part, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def picture(options: ReportOptions) -> io.BytesIO | None:
    """Gives the logo, if it is of a kind that the libraries can place."""
    if options.logo is None:
        return None
    kind, content = logo_content(options.logo)
    if kind.startswith("svg"):
        warnings.warn("Slides and Word files cannot take an SVG logo. Give a PNG.", stacklevel=2)
        return None
    try:
        Image.open(io.BytesIO(content)).verify()
    except (OSError, SyntaxError) as error:
        raise OptionError(
            f"The logo '{options.logo}' is not a PNG or JPEG image. Replace it."
        ) from error
    return io.BytesIO(content)


def recolour(theme: Any, accent: str) -> None:
    """Gives a theme the report's colours, so that whatever is added later matches."""
    colours = {"dk2": "566273", "lt2": "F0F3F7", "accent1": accent[1:].upper(), "accent2": "69758A"}
    colours |= {"accent3": "A85400", "accent4": "2F7D4F", "dk1": "16202C"}
    xml = theme.blob.decode()
    for name, colour in colours.items():
        own = f'<a:{name}><a:srgbClr val="{colour}"/></a:{name}>'
        xml = re.sub(f"<a:{name}>.*?</a:{name}>", own, xml, count=1, flags=re.DOTALL)
    theme._blob = xml.replace('latin typeface="Cambria"', 'latin typeface="Calibri"').encode()
