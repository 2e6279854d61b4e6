"""TXT, MD, JSON and CSV as Markdown, with every value kept as typed."""
