"""Reads the reports' own Markdown, for the formats that are made from it."""

from markdown_it import MarkdownIt

# Text is escaped before it gets here. With HTML and images off, a slip there is still harmless.
PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["image", "autolink", "reference"])
