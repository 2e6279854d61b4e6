"""DOCX, XLSX and PPTX as Markdown, read from their XML in either flavour of OOXML."""
