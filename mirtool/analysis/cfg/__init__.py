"""The control-flow graph: searches, dominators, cycles and SSA form."""
