"""The presentation that slides are added to: the author's template, or our own design."""

from typing import Any, NamedTuple

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.opc.package import Part
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Inches

from formsel.errors import OptionError
from formsel.options.style import ReportOptions
from formsel.report.branding import colours
from formsel.report.office.logos import SVG_TYPE, Logo, attach_svg
from formsel.report.office.packages import opened, recolour

TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE)
CONTENTS = (
    PP_PLACEHOLDER.OBJECT,
    PP_PLACEHOLDER.BODY,
    PP_PLACEHOLDER.CHART,
    PP_PLACEHOLDER.TABLE,
    PP_PLACEHOLDER.SUBTITLE,
)
FOOTERS = (PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER)

# In inches: left, top, width and height.
_TITLE = (0.6, 0.4, 12.1, 1.1)
_FOOTER_PLACES = {
    PP_PLACEHOLDER.FOOTER: (0.6, 7.0, 11.0, 0.35),
    PP_PLACEHOLDER.SLIDE_NUMBER: (11.7, 7.0, 1.0, 0.35),
}
_OWN = {
    "Title Slide": [(0.9, 1.3, 11.5, 2.7), (0.9, 4.2, 11.5, 2.6)],
    "Title and Content": [_TITLE, (0.6, 1.6, 12.1, 5.25)],
    "Two Content": [_TITLE, (0.6, 1.6, 7.3, 5.25), (8.2, 1.6, 4.5, 5.25)],
    "Title Only": [_TITLE],
}
_STRIPE = f"""<p:sp {nsdecls("p", "a")}><p:nvSpPr><p:cNvPr id="99" name="Stripe"/><p:cNvSpPr/>
<p:nvPr userDrawn="1"/></p:nvSpPr><p:spPr><a:xfrm><a:off x="0" y="0"/><a:ext cx="{{}}" cy="{{}}"/>
</a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom>
<a:solidFill><a:schemeClr val="accent1"/></a:solidFill></p:spPr></p:sp>"""


class Layouts(NamedTuple):
    cover: Any
    single: Any
    double: Any


def presentation(options: ReportOptions) -> Any:
    """Gives a presentation with no slides."""
    if options.pptx_template is None:
        return _own(colours(options.accent)[1])
    deck = opened(options.pptx_template, "pptx_template", pptx.Presentation)
    for slide in list(listed := deck.slides._sldIdLst):
        deck.part.drop_rel(slide.rId)
        listed.remove(slide)
    # The settings of the views may name those slides too, which would keep them in the file.
    for key, link in list(deck.part.rels.items()):
        if link.reltype == RELATIONSHIP_TYPE.VIEW_PROPS:
            deck.part.rels.pop(key)
    # Sections and custom shows that name those slides would make the file need repair.
    for stale in deck.element.xpath("p:custShowLst | p:extLst/p:ext[*[local-name()='sectionLst']]"):
        stale.getparent().remove(stale)
    return deck


def contents_of(shapes: Any) -> list[Any]:
    """Gives the placeholders for content, from left to right."""
    found = [
        x for x in shapes.placeholders if x.placeholder_format.type in CONTENTS and _is_usable(x)
    ]
    largest = max((each.width * each.height for each in found), default=0)
    # A template's small ones are for a strap line or a source.
    return sorted(
        (x for x in found if x.width * x.height > largest / 4), key=lambda x: (x.left, x.top)
    )


def _is_usable(holder: Any) -> bool:
    return bool(holder.width and holder.height) and holder.element.ph.get("orient") != "vert"


def title_of(shapes: Any) -> Any:
    """Gives the placeholder for the title, which the library finds only if its index is 0."""
    titles = (x for x in shapes.placeholders if x.placeholder_format.type in TITLES)
    return next(filter(_is_usable, titles), None)


def title_size(layout: Any) -> float:
    """Gives the size that a slide's title inherits, in points."""
    own = "p:txBody/a:lstStyle/a:lvl1pPr/a:defRPr/@sz"
    master = layout.slide_master
    sizes = [
        x for page in (layout, master) if (it := title_of(page)) for x in it.element.xpath(own)
    ]
    sizes += master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr/a:defRPr/@sz")
    return int(sizes[0]) / 100 if sizes else 18


def layouts_of(deck: Any, options: ReportOptions) -> Layouts:
    """Chooses layouts by their placeholders, since names differ by language and company."""

    def kinds(layout: Any) -> list[Any]:
        return [each.placeholder_format.type for each in layout.placeholders]

    def plainest(count: int) -> Any:
        def is_fit(layout: Any) -> bool:
            own = contents_of(layout)
            is_beside = not own[1:] or own[0].left + own[0].width <= own[1].left + Inches(0.2)
            is_large = (
                sum(x.width * x.height for x in own) > deck.slide_width * deck.slide_height / 4
            )
            return (
                len(own) == count
                and is_beside
                and is_large
                and PP_PLACEHOLDER.TITLE in kinds(layout)
            )

        return min(
            filter(is_fit, titled),
            key=lambda layout: (
                sum(kind not in (*FOOTERS, PP_PLACEHOLDER.DATE) for kind in kinds(layout)),
                -kinds(layout).count(PP_PLACEHOLDER.OBJECT),
            ),
            default=None,
        )

    every = (layout for master in deck.slide_masters for layout in master.slide_layouts)
    titled = [layout for layout in every if title_of(layout) is not None]
    if (single := plainest(1)) is None:
        raise OptionError(
            f"pptx_template='{options.pptx_template}' has no layout with a title and one large "
            "placeholder for content. Add one in PowerPoint, under View, Slide Master."
        )
    cover = next(
        (x for x in titled if PP_PLACEHOLDER.CENTER_TITLE in kinds(x) and contents_of(x)), single
    )
    return Layouts(cover, single, plainest(2) or single)


def _own(accent: str) -> Any:
    deck = pptx.Presentation()
    deck.slide_width, deck.slide_height = Inches(13.333), Inches(7.5)
    deck.element.sldSz.attrib.pop("type", None)
    master = deck.slide_master
    recolour(master.part.part_related_by(RELATIONSHIP_TYPE.THEME), accent)
    for layout in list(deck.slide_layouts):
        if layout.name not in _OWN:
            deck.slide_layouts.remove(layout)
    for page in (master, *deck.slide_layouts):
        places = iter(_OWN.get(page.name, _OWN["Title and Content"]))
        for shape in list(page.placeholders):
            kind = shape.placeholder_format.type
            if kind == PP_PLACEHOLDER.DATE:
                shape.element.getparent().remove(shape.element)
                continue
            place = _FOOTER_PLACES.get(kind) or next(places)
            shape.left, shape.top, shape.width, shape.height = map(Inches, place)
            for level in shape.element.xpath(".//a:lvl1pPr[@algn='ctr']"):
                level.set("algn", "l")
            for font in shape.element.xpath(".//a:lvl1pPr/a:defRPr"):
                font.set("sz", "1000" if kind in FOOTERS else "1800")
    for pale in deck.slide_layouts[0].element.xpath(
        ".//a:lvl1pPr/a:defRPr/a:solidFill/a:schemeClr"
    ):
        pale.clear()
        pale.set("val", "tx2")
    master.shapes._spTree.insert(2, parse_xml(_STRIPE.format(deck.slide_width, Inches(0.12))))
    cover = deck.slide_layouts[0]
    cover.shapes._spTree.insert(2, parse_xml(_STRIPE.format(Inches(0.45), deck.slide_height)))
    cover.element.set("showMasterSp", "0")
    heading = title_of(cover).element.txBody
    heading.bodyPr.set("anchor", "b")
    heading.xpath("a:lstStyle")[0].append(
        parse_xml(f'<a:lvl1pPr {nsdecls("a")}><a:defRPr sz="3600"/></a:lvl1pPr>')
    )
    (title,) = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")
    title.set("algn", "l")
    for font in master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr/a:defRPr"):
        font.attrib.update({"sz": "2600", "b": "1"})
    for font in master.element.xpath("p:txStyles/p:bodyStyle/a:lvl1pPr/a:defRPr"):
        font.set("sz", "1800")
    return deck


def add_logo(deck: Any, slide: Any, logo: Logo) -> None:
    width, height = logo.within(Inches(3), Inches(0.7))
    left = deck.slide_width - width - Inches(0.6)
    made = slide.shapes.add_picture(logo.picture, left, Inches(0.4), width, height)
    if logo.svg is not None:
        package = slide.part.package
        part = Part(package.next_image_partname("svg"), SVG_TYPE, package, logo.svg)
        attach_svg(made.element, slide.part, part)
    describe(made, "Logo")


def describe(shape: Any, text: str) -> None:
    """Gives a shape its alternative text."""
    shape.element.xpath(".//p:cNvPr")[0].set("descr", text)
