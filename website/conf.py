"""Sphinx's settings."""

project = html_title = "One Shelf"
extensions = ["myst_parser"]
myst_heading_anchors = 4  # so that links to headings read as they do on GitHub
smartquotes = False
suppress_warnings = ["misc.highlighting_failure"]  # an example may hold "..."

html_theme = "furo"
html_favicon = "../shelf/app/static/icon.svg"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["copy.js", "marks.js"]
html_copy_source = html_use_index = html_show_copyright = False
html_show_search_summary = False  # it fetches each page, which a browser refuses to do from a folder
pygments_dark_style = "github-dark"
