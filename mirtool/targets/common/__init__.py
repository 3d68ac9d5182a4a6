"""The opcodes and intrinsics that belong to no one target."""
