"""What operations compute, for all lanes at once."""
