"""One model of functions, blocks, instructions and values, for LLVM IR and Machine IR alike."""
