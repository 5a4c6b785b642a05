"""Prints rows as Markdown tables, each row as soon as it is known."""


def print_tables(title, rows):
    """A row with other headings than the last starts a new table."""
    headings = None
    for row in rows:
        if headings is None:
            print(f"\n## {title}")
        if list(row) != headings:
            headings = list(row)
            print(f"\n{_line(headings)}\n{'|---' * len(headings)}|")
        print(_line(row.values()), flush=True)


def figure(value, is_floor=False):
    return "over " * is_floor + (f"{value:,.0f}" if value >= 100 else f"{value:.3g}")


def _line(cells):
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"
