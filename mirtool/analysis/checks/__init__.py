"""Checks of Machine IR that build on uniformity: lint and sinking."""
