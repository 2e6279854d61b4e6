"""Blobs, records and the queue, each behind a protocol."""
