"""The steps of selected instructions, whose operands lie as their encodings have them."""
