"""Pictures: decode, correct and fit."""
