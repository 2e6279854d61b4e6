"""PDF, office and text files as Markdown and page pictures."""
