"""Adapters for harnesses: verl, openevolve and mcp."""

from kernseal.adapters._scoring import Halt

__all__ = ["Halt"]
