"""Rewrites of Machine IR. They produce edits to the text and leave the IR as it was read."""
