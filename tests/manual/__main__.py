"""Runs the code on PAGES, or on every page, and rewrites the output that they show."""

from pathlib import Path

import click

from tests.manual.pages import OUTPUT, PAGES, beside_the_examples, rerun, text_of
from tests.manual.pictures import PICTURES, take_pictures


@click.command(help=__doc__)
@click.argument("pages", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--pictures", is_flag=True, help="Take the pictures again too.")
def main(pages, pictures):
    pictured = {each.page for each in PICTURES.values()} if pictures else set()
    for page in pages or PAGES:
        before = text_of(page)
        if not OUTPUT.search(before) and page.name not in pictured:
            continue
        with beside_the_examples():
            after = rerun(before)
            page.write_text(after, encoding="utf-8")
            if pictures:
                take_pictures(page)
        print(f"{page.name}: {'the same' if after == before else 'rewritten'}")


if __name__ == "__main__":
    main(prog_name="python -m tests.manual")
