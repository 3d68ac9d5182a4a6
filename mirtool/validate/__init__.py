"""Check verdicts and transformations by running code."""
