"""Durable tasks: accepting them, running them, reporting on them and clearing up after them."""
