"""The tables, as one `MIGRATIONS` list a file. Never edit a released migration; add one.

Types are TEXT, BIGINT, DOUBLE PRECISION, BOOLEAN, BYTEA and BIGSERIAL PRIMARY KEY.
"""
