"""Office files as zip packages: an author's template going in, and the same bytes coming out."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pptx.opc.constants import RELATIONSHIP_TYPE

from formsel.errors import OptionError
from formsel.report.characters import writable
from formsel.support.spreadsheets import FIXED_DATE

_LARGEST = 200 * 2**20
_UNREADABLE = (
    *(AttributeError, EOFError, KeyError, RuntimeError, SyntaxError, ValueError),
    *(zipfile.BadZipFile, zlib.error),
)
_TEMPLATE_TYPES = {
    b"presentationml.template.main": b"presentationml.presentation.main",
    b"wordprocessingml.template.main": b"wordprocessingml.document.main",
}


def opened(path: Path, option: str, reader: Callable[[io.BytesIO], Any]) -> Any:
    """Opens an author's file. The libraries refuse a .potx or .dotx, which differs only in type."""
    kinds = ".pptx or .potx" if option.startswith("pptx") else ".docx or .dotx"
    try:
        with zipfile.ZipFile(path) as package:
            if sum(each.file_size for each in package.infolist()) > _LARGEST:
                raise OptionError(f"{option}='{path}' holds over 200 MB. Use a smaller file.")
            parts = {name: package.read(name) for name in package.namelist()}
        if b"macroenabled" in parts["[Content_Types].xml"].lower():
            raise OptionError(f"{option}='{path}' may hold macros. Save it as a {kinds} file.")
        for old, new in _TEMPLATE_TYPES.items():
            parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(old, new)
        return reader(io.BytesIO(_zipped(parts)))
    except OSError as error:
        raise OptionError(
            f"Cannot read {option}='{path}': {error.strerror}. Check the path."
        ) from error
    except _UNREADABLE as error:
        raise OptionError(f"{option}='{path}' is not a {kinds} file. Save it as one.") from error


def saved(file: Any, title: str) -> bytes:
    properties = file.core_properties
    content = io.BytesIO()
    properties.title = writable(title)[:255]
    properties.author = properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = FIXED_DATE
    package = file.part.package
    links = package.rels if hasattr(package, "rels") else package._rels
    for key in [x for x in links if links[x].reltype == RELATIONSHIP_TYPE.THUMBNAIL]:
        links.pop(key)  # it is a picture of the template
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


def accent_of(theme: Any, number: int) -> str | None:
    """Gives one of a theme's accents in hex, if it has it in that form."""
    found = re.search(rb'<a:accent%d>\s*<a:srgbClr val="([0-9A-Fa-f]{6})"' % number, theme.blob)
    return found[1].decode() if found else None


def recolour(theme: Any, accent: str) -> None:
    """Gives a theme the report's colours, so that whatever is added later matches."""
    colours = {"dk2": "566273", "lt2": "F0F3F7", "accent1": accent[1:].upper(), "accent2": "69758A"}
    colours |= {"accent3": "A85400", "accent4": "2F7D4F", "dk1": "16202C"}
    xml = theme.blob.decode()
    for name, colour in colours.items():
        own = f'<a:{name}><a:srgbClr val="{colour}"/></a:{name}>'
        xml = re.sub(f"<a:{name}>.*?</a:{name}>", own, xml, count=1, flags=re.DOTALL)
    theme._blob = xml.replace('latin typeface="Cambria"', 'latin typeface="Calibri"').encode()
