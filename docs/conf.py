"""The settings with which Sphinx builds the manual. docs/contributing.md gives the command."""

import re

import formsel

project = "formsel"
release = formsel.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["attrs_block", "deflist"]
myst_heading_anchors = 3
default_role = "code"  # docstrings put names in single backticks
smartquotes = False  # it would turn the two hyphens of a flag into a dash

autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_use_ivar = True
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"formsel {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
html_theme_options = {
    "light_css_variables": {"color-brand-primary": "#0b5c8e", "color-brand-content": "#0b5c8e"}
}


def _link_pages(app, what, name, thing, options, lines):
    """A docstring names a page by its path, which is what a reader of the source needs."""
    lines[:] = [re.sub(r"docs/([\w/-]+)\.md", r":doc:`/\1`", line) for line in lines]


def _keep_colons(app, what, name, thing, options, lines):
    """Napoleon would take all before the first colon of a property's docstring for its type."""
    if what == "property" and lines:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.connect("autodoc-process-docstring", _keep_colons, priority=100)
    app.connect("autodoc-process-docstring", _link_pages)
