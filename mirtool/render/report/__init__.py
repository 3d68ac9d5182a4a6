"""One offline page: the summary, and each function's picture, listing and reasons."""
