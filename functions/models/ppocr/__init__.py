"""The PP-OCR models, run directly on ONNX Runtime."""
