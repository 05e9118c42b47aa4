"""Sphinx's settings. `build.py` gathers the sources and runs Sphinx with them."""

project = html_title = "floatlab"
language = "en"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx_copybutton", "sitegen.rendering"]

myst_enable_extensions = ["amsmath", "deflist", "dollarmath", "strikethrough"]
myst_dmath_double_inline = True  # As JupyterLab reads $$...$$ within a paragraph.
myst_heading_anchors = 4
smartquotes = False  # It would turn an option's "--" into a dash.

nb_execution_mode = "cache"
nb_execution_excludepatterns = ["exercises/*/*"]
nb_execution_in_temp = True
nb_execution_timeout = 600
nb_execution_show_tb = True
nb_merge_streams = True

default_role = "literal"  # Docstrings mark code with single backticks.
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # Written out, NumPy's aliases run to five lines.
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["site.css", "live.css"]
html_js_files = [("live.js", {"type": "module"})]
html_math_renderer = "mathml"
html_copy_source = html_show_copyright = False
pygments_style = "a11y-high-contrast-light"
pygments_dark_style = "a11y-high-contrast-dark"
copybutton_selector = "div:not(.output) > div.highlight pre"
