"""AMD GPUs: LLVM IR, generic MIR and selected MIR."""
