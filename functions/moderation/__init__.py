"""Detectors, policies and verdicts."""
