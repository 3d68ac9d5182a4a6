"""The reader for Machine IR."""
