"""Reduces a Triton submission to PTX and launch lists, with no GPU. docs/triton.md describes it."""
