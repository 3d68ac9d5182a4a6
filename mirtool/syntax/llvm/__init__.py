"""The reader for LLVM IR."""
