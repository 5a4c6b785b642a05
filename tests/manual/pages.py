"""Runs the code on a page, and gives the page again with the output that the code prints now.

A `text` block shows the output of the last `python` or `sh` block above it. A line that holds only
`...` stands for the middle of a long output. A `toml` block whose first line is a comment such as
`# homes.toml` is saved under that name, and any other is built as a config.
"""

import io
import re
import shlex
import shutil
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.commands import command

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("docs/*/*.md"))]
CODE = re.compile(r"^```(python|sh|toml)\n", re.MULTILINE)
OUTPUT = re.compile(r"^```text\n(.*?)^```", re.DOTALL | re.MULTILINE)
_BLOCK = re.compile(r"^```(python|sh|toml|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


@contextmanager
def beside_the_examples():
    """Works in an empty folder that has a copy of `examples/`, as the root of a clone does."""
    with TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("reports"))
        yield


def rerun(text):
    """The Python blocks of a page share their variables, as the cells of a notebook do."""
    variables, printed = {"__name__": "__main__"}, ""

    def replaced(block):
        nonlocal printed
        language, body = block.groups()
        if language == "text":
            return f"```text\n{_abridged(printed, body)}\n```"
        printed = _run(language, body, variables)
        return block[0]

    return _BLOCK.sub(replaced, text)


def _run(language, code, variables):
    if language == "python":
        with redirect_stdout(io.StringIO()) as printed:
            exec(code, variables)  # noqa: S102  (the code is the manual's own)
        return printed.getvalue()
    if language == "sh":
        return "".join(map(_output_of, re.findall(r"(?:^|bin/)formsel (.*)", code, re.MULTILINE)))
    name = re.match(r"# (\S+\.toml)\n", code)
    Path(name[1] if name else "block.toml").write_text(code, encoding="utf-8")
    return "" if name else _output_of("build block.toml")


def _output_of(arguments):
    result = command(*shlex.split(arguments))
    assert result.exit_code == 0, result.output
    return result.output


def _abridged(printed, shown):
    """Keeps as many lines before and after any `...` as the page has there."""
    lines, old = [line.rstrip() for line in printed.rstrip().splitlines()], shown.splitlines()
    if "..." in old:
        head = old.index("...")
        lines[head : len(lines) - len(old[head + 1 :])] = ["..."]
    return "\n".join(lines)
