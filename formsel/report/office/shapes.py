"""Fills the shapes of a slide with text and tables that fit them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.oxml.xmlchemy import OxmlElement
from pptx.shapes.placeholder import TablePlaceholder
from pptx.util import Emu, Pt

from formsel.report.characters import writable
from formsel.report.document import Grid
from formsel.report.office import fitting

_LIGHT_TABLE = "{3B4B98B0-60AC-42C2-AFA5-B58CD77FA1E5}"  # Office's Light Style 1, accent 1
# The points that a text box loses across and down, and that a bullet takes.
INSET, INSET_DOWN, BULLET = 16, 8, 28
GAP = Pt(10)
SIZES_BESIDE = (14, 12, 10)  # of the text in a table beside a chart


class Paragraph(NamedTuple):
    text: str
    is_bold: bool = False
    is_listed: bool = False


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def of(cls, shape: Any) -> "Box":
        return cls(shape.left, shape.top, shape.width, shape.height)

    def give(self, shape: Any) -> None:
        shape.left, shape.top, shape.width, shape.height = (Emu(int(each)) for each in self)

    def split(self, height: int) -> tuple["Box", "Box"]:
        """Gives the top part, of this height, and the rest."""
        rest = self._replace(top=self.top + height + GAP, height=self.height - height - GAP)
        return self._replace(height=height), rest


def table_in(holder: Any, rows: int, columns: int) -> Any:
    return TablePlaceholder(holder.element, holder._parent).insert_table(rows, columns)


def fill_beside(
    slide: Any, holder: Any, paragraphs: Sequence[Paragraph], grid: Grid | None
) -> None:
    """Fills the place beside a chart."""
    if grid is not None:
        box = Box.of(holder)
        texts = [each.text for each in paragraphs]
        width, height = Emu(box.width).pt, Emu(box.height - GAP).pt
        wanted = fitting.text_height(texts, width - INSET, 17) + 20 if texts else 0
        fit = (
            each
            for each in SIZES_BESIDE
            if fitting.has_room(grid, width, each)
            and wanted + fitting.table_height(grid, width, each) <= height
        )
        size = next(fit, SIZES_BESIDE[-1])
        widths = fitting.column_widths(grid, width, size)
        shape = (len(grid.rows) + 1, len(grid.header))
        if not texts:
            box.give(holder)
            fill_table(table_in(holder, *shape), grid, widths, size)
            return
        upper, lower = box.split(Pt(min(wanted, height - fitting.table_height(grid, width, size))))
        upper.give(holder)
        fill_table(slide.shapes.add_table(*shape, *lower), grid, widths, size)
    write(holder, paragraphs, 17)


def write(holder: Any, paragraphs: Sequence[Paragraph], largest: int) -> None:
    frame = holder.text_frame
    texts = [each.text for each in paragraphs]
    indent = BULLET if any(each.is_listed for each in paragraphs) else 0
    width, height = Emu(holder.width).pt - INSET - indent, Emu(holder.height).pt - INSET_DOWN
    size = fitting.fitting_size(texts, width, height, largest)
    frame.word_wrap = True
    for at, (text, is_bold, is_listed) in enumerate(paragraphs):
        paragraph = frame.add_paragraph() if at else frame.paragraphs[0]
        paragraph.space_before = Pt(0.5 * size * (1.4 if is_bold else 0.8) if at else 0)
        if not is_listed:
            properties = paragraph._p.get_or_add_pPr()
            properties.attrib.update({"marL": "0", "indent": "0"})
            properties.append(OxmlElement("a:buNone"))
        run = paragraph.add_run()
        run.text = writable(text)
        run.font.size = Pt(size)
        run.font.bold = is_bold or None


def fill_table(frame: Any, grid: Grid, widths: Sequence[float], size: int) -> None:
    table = frame.table
    table.horz_banding = True
    table._tbl.tblPr.xpath("a:tableStyleId")[0].text = _LIGHT_TABLE
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Pt(width)
    for row, texts in zip(table.rows, [grid.header, *grid.rows], strict=True):
        row.height = Pt(fitting.row_height(texts, widths, size))
        for at, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.margin_left = cell.margin_right = Pt(fitting.SIDE_MARGIN)
            cell.margin_top = cell.margin_bottom = Pt(fitting.CELL_MARGIN)
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE
            paragraph = cell.text_frame.paragraphs[0]
            paragraph.alignment = PP_ALIGN.LEFT if at in grid.text_columns else PP_ALIGN.RIGHT
            run = paragraph.add_run()
            run.text = writable(text) or " "
            run.font.size = Pt(size)
            if texts is grid.header:
                run.font.bold = True
                run.font.color.theme_color = MSO_THEME_COLOR.ACCENT_1
