"""Analyses. Each is written once for both dialects, asks the target for facts, and changes nothing."""
