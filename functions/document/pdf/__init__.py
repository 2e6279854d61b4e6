"""PDF files: triage of each page, its text layer, and pictures of it."""
