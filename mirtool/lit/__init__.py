"""All of `update-checks`: RUN lines, the checks for their output, and FileCheck patterns."""
