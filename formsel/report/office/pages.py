"""Adds paragraphs, tables and native charts to a Word document, in its own styles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import docx
import pptx
from docx.enum.dml import MSO_THEME_COLOR
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Emu, Mm, Pt, RGBColor

from formsel.options.style import ReportOptions
from formsel.report.branding import colours
from formsel.report.characters import writable
from formsel.report.charts.kinds import Chart, description_of
from formsel.report.document import Grid
from formsel.report.office.charts import native
from formsel.report.office.fitting import column_widths
from formsel.report.office.logos import SVG_TYPE, Logo, attach_svg
from formsel.report.office.packages import accent_of, opened, recolour

TABLE_SIZE = 9
_INK, _MUTED = "#16202c", "#566273"
_PAPERS = {"a4": (210, 297), "letter": (215.9, 279.4)}
# Each style's size, its space before and after, and whether it is bold.
_STYLES = {
    "Normal": (10, 0, 5, False),
    "Title": (19, 0, 6, True),
    "Subtitle": (10, 0, 3, True),
    "Heading 1": (14, 16, 4, True),
    "Heading 2": (11.5, 10, 3, True),
    "Caption": (8.5, 3, 3, False),
    "Footer": (8, 0, 0, False),
    "Table Text": (TABLE_SIZE, 1.5, 1.5, False),
}
_CHART = f"""<w:drawing {nsdecls("w", "wp", "a", "c", "r")}><wp:inline><wp:extent/><wp:docPr/>
<a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/chart"><c:chart/>
</a:graphicData></a:graphic></wp:inline></w:drawing>"""
_RULES = f"""<w:tblBorders {nsdecls("w")}><w:bottom w:val="single" w:sz="4" w:color="D9DEE5"/>
<w:insideH w:val="single" w:sz="4" w:color="D9DEE5"/></w:tblBorders>"""
_BLANK_LAYOUT = 6
_FIRST_SHAPE = 1000  # above any that a template's header may have


def word_document(options: ReportOptions) -> Any:
    """Gives a document with no text, and with every style that the report uses."""
    is_own = options.docx_template is None
    file = (
        docx.Document()
        if options.docx_template is None
        else opened(options.docx_template, "docx_template", docx.Document)
    )
    file.element.body.clear_content()
    file.element.body.get_or_add_sectPr()
    accent = colours(options.accent)[1]
    for name, (size, before, after, is_bold) in _STYLES.items():
        if name in file.styles and not is_own:
            continue
        style = (
            file.styles[name]
            if name in file.styles
            else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=name != "Table Text")
        )
        if name != "Normal":
            style.base_style = file.styles["Normal"]
            colour = _MUTED if size < TABLE_SIZE else _INK
            if name in ("Subtitle", "Heading 1"):
                colour = accent
            style.font.color.rgb = RGBColor.from_string(colour[1:])
        style.font.size = Pt(size)
        style.font.bold = is_bold
        style.font.italic = False
        spacing = style.paragraph_format
        spacing.space_before = Pt(before)
        spacing.space_after = Pt(after)
        spacing.line_spacing = 1.0
        if name.startswith("Heading"):
            spacing.keep_with_next = True
            if not is_own:
                level = OxmlElement("w:outlineLvl", {qn("w:val"): str(int(name[-1]) - 1)})
                style.element.pPr.append(level)
    if is_own:
        recolour(file.part.part_related_by(RELATIONSHIP_TYPE.THEME), accent)
        page = file.sections[0]
        page.page_width, page.page_height = map(Mm, _PAPERS[options.paper])
        page.left_margin = page.right_margin = page.bottom_margin = Mm(18)
        page.top_margin, page.footer_distance = Mm(15), Mm(9)
        # The library's blank file would open in Word 2007's compatibility mode.
        for mode in file.settings.element.xpath(".//w:compatSetting[@w:name='compatibilityMode']"):
            mode.set(qn("w:val"), "15")
    return file


@dataclass
class Pages:
    file: Any
    say: Callable[..., str]
    charts: int = 0
    scratch: Any = field(default_factory=pptx.Presentation)
    """Word's charts are PowerPoint's, so each is made on a slide and then moved."""

    @property
    def width(self) -> int:
        page = self.file.sections[-1]
        return int(
            (page.page_width or Mm(210)) - (page.left_margin or 0) - (page.right_margin or 0)
        )

    @property
    def height(self) -> int:
        page = self.file.sections[-1]
        return int(
            (page.page_height or Mm(297)) - (page.top_margin or 0) - (page.bottom_margin or 0)
        )

    def write(self, text: str, style: str = "Normal", into: Any = None) -> Any:
        """`into` is a cell, whose first paragraph is used if it is empty."""
        is_fresh = into is not None and not into.paragraphs[-1].runs
        paragraph = into.paragraphs[-1] if is_fresh else (into or self.file).add_paragraph()
        paragraph.style = self.file.styles[style]
        paragraph.add_run(writable(text))
        return paragraph

    def footer(self, text: str) -> None:
        """A template's own footer stays as it is."""
        footer = self.file.sections[-1].footer
        if not any(each.text.strip() for each in footer.paragraphs) and not footer.tables:
            paragraph = self.write(f"{text}  ", "Footer", footer)
            number = OxmlElement("w:fldSimple")
            number.set(qn("w:instr"), "PAGE")
            number.append(paragraph.add_run("1")._r)
            paragraph._p.append(number)

    def logo(self, logo: Logo) -> None:
        made = self.file.add_picture(logo.picture, *map(Emu, logo.within(Mm(50), Mm(10))))
        made._inline.docPr.set("descr", "Logo")
        if logo.svg is not None:
            owner = self.file.part
            name = owner.package.next_partname("/word/media/logo%d.svg")
            attach_svg(made._inline, owner, Part(name, SVG_TYPE, logo.svg, owner.package))

    def dot(self, paragraph: Any, accent: int) -> None:
        """Adds a sample of a chart's colour to a key."""
        colour = paragraph.add_run("   ●\N{NO-BREAK SPACE}").font.color
        # LibreOffice goes by the colour's value, and Word by its place in the theme.
        for link in self.file.part.rels.values():
            if link.reltype == RELATIONSHIP_TYPE.THEME:
                colour.rgb = RGBColor.from_string(accent_of(link.target_part, accent) or "000000")
        colour.theme_color = MSO_THEME_COLOR[f"ACCENT_{accent}"]

    def cells(
        self, shares: Sequence[float], count: int, is_ruled: bool = True, into: Any = None
    ) -> list[Sequence[Any]]:
        """Adds a table whose columns take these shares of the page, and gives its cells."""
        table = (into or self.file).add_table(count, len(shares))
        table.autofit = False
        if is_ruled:
            table._tbl.tblPr.insert_element_before(
                parse_xml(_RULES), "w:shd", "w:tblLayout", "w:tblCellMar", "w:tblLook"
            )
        widths = [Emu(int(share * self.width)) for share in shares]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        rows = [row.cells for row in table.rows]
        for row, cells in zip(table.rows, rows, strict=True):
            row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
            for cell, width in zip(cells, widths, strict=True):
                cell.width = width
        return rows

    def table(self, grid: Grid, into: Any = None) -> None:
        """`into` is a cell to hold it."""
        style = self.file.styles["Table Text"].style_id
        page = Emu(self.width).pt
        width = Emu(into.width - Mm(4)).pt if into else page
        shares = [each / page for each in column_widths(grid, width, TABLE_SIZE)]
        rows = self.cells(shares, len(grid.rows) + 1, into=into)
        rows[0][0]._tc.getparent().trPr.append(OxmlElement("w:tblHeader"))
        for cells, texts in zip(rows, [grid.header, *grid.rows], strict=True):
            for at, (cell, text) in enumerate(zip(cells, texts, strict=True)):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = style  # by name, each of thousands of cells would search
                paragraph.add_run(writable(text)).bold = texts is grid.header or None
                if at not in grid.text_columns:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                if not into and (texts is grid.header or (len(rows) < 8 and cells is not rows[-1])):
                    paragraph.paragraph_format.keep_with_next = True
        if into:
            into._tc.remove(into.paragraphs[0]._p)  # the empty one that every cell starts with
        if grid.note:
            self.write(grid.note, "Caption", into)

    def chart(
        self,
        chart: Chart,
        title: str,
        paragraph: Any,
        size: tuple[int, int],
        is_small: bool = False,
    ) -> None:
        shapes = self.scratch.slides.add_slide(self.scratch.slide_layouts[_BLANK_LAYOUT]).shapes
        made = native(
            chart,
            lambda kind, data: shapes.add_chart(kind, 0, 0, *size, data),
            7.5 if is_small else 8.5,
            self.say,
            is_small,
        )
        source, package = made.chart.part, self.file.part.package
        self.charts += 1
        part = Part(
            PackURI(f"/word/charts/report{self.charts}.xml"),
            CONTENT_TYPE.DML_CHART,
            source.blob,
            package,
        )
        book = source.chart_workbook.xlsx_part.blob
        sheet = Part(
            PackURI(f"/word/embeddings/report{self.charts}.xlsx"),
            CONTENT_TYPE.SML_SHEET,
            book,
            package,
        )
        part.load_rel(RELATIONSHIP_TYPE.PACKAGE, sheet, source._element.xlsx_part_rId)
        drawing = parse_xml(_CHART)
        extent, properties, graphic = drawing[0]
        extent.attrib.update({"cx": str(size[0]), "cy": str(size[1])})
        names = {"id": str(_FIRST_SHAPE + self.charts), "name": f"Chart {self.charts}"}
        properties.attrib.update({**names, "descr": writable(description_of(chart, title))})
        graphic[0][0].set(qn("r:id"), self.file.part.relate_to(part, RELATIONSHIP_TYPE.CHART))
        paragraph.add_run()._r.append(drawing)
