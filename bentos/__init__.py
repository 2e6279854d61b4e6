"""Thin BentoML services around `shokado.functions`."""
