"""Any file in, model-ready input out, within a token budget."""
