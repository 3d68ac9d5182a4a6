"""Turn instructions into steps. One handler serves an operation in every dialect that has it."""
