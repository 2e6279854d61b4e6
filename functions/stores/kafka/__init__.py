"""The queue on Kafka, which says which task is next. Leases and results stay in PostgreSQL."""
