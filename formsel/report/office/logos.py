"""The author's logo, as a picture that slides and Word files can hold."""

import io
import re
from typing import Any, NamedTuple
from xml.etree import ElementTree

from PIL import Image
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls

from formsel.errors import OptionError
from formsel.options.style import ReportOptions
from formsel.report.branding import logo_content

SVG_TYPE = "image/svg+xml"
_SVG = f"""<a:extLst {nsdecls("a", "r")}><a:ext uri="{{{{96DAC541-7B7A-43D3-8B79-37D633B846F1}}}}">
<asvg:svgBlip xmlns:asvg="http://schemas.microsoft.com/office/drawing/2016/SVG/main"
 r:embed="{{}}"/>
</a:ext></a:extLst>"""
_NUMBER = re.compile(r"-?\d*\.?\d+(?:e[-+]?\d+)?")


class Logo(NamedTuple):
    picture: io.BytesIO
    aspect: float
    """It is the width over the height."""
    svg: bytes | None = None
    """Office shows this in place of the picture, which is then a blank that it requires."""

    def within(self, width: int, height: int) -> tuple[int, int]:
        return int(min(width, height * self.aspect)), int(min(height, width / self.aspect))


def logo_of(options: ReportOptions) -> Logo | None:
    if options.logo is None:
        return None
    kind, content = logo_content(options.logo)
    picture = io.BytesIO()
    try:
        if kind.startswith("svg"):
            Image.new("RGBA", (1, 1)).save(picture, "PNG")
            return Logo(picture, _aspect_of(content), content)
        # Word's library refuses some valid files, such as a JPEG with no JFIF or Exif header.
        image = Image.open(io.BytesIO(content))
        image.convert("RGBA").save(picture, "PNG")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise OptionError(
            f"The logo '{options.logo}' is not a PNG, JPEG or SVG image. Replace it."
        ) from error
    return Logo(picture, image.width / image.height)


def _aspect_of(svg: bytes) -> float:
    root = ElementTree.fromstring(svg)
    if root.tag.rpartition("}")[2] != "svg":
        raise ValueError(root.tag)
    for text in (root.get("viewBox", ""), f"{root.get('width')} {root.get('height')}"):
        sides = [float(each) for each in _NUMBER.findall(text)[-2:]]
        if len(sides) == 2 and min(sides) > 0:
            return sides[0] / sides[1]
    return 2.0  # as in a browser


def attach_svg(element: Any, owner: Any, svg: Any) -> None:
    """Points the picture in `element` to the part `svg`. `owner` is the part that holds it."""
    link = owner.relate_to(svg, RELATIONSHIP_TYPE.IMAGE)
    element.xpath(".//a:blip")[0].append(parse_xml(_SVG.format(link)))
