"""Modules that import torch at the top, and so stay out of the discovered ones."""
