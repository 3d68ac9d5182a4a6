"""Results as text, JSON, check lines, DOT and HTML. Only this layer turns reasons into sentences."""
