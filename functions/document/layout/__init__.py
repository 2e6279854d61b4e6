"""Words with positions to Markdown blocks, the same way for a text layer and for OCR."""
