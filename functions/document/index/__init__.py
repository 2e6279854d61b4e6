"""Page search: what is kept about a document, and how its pages are ranked for a question."""
