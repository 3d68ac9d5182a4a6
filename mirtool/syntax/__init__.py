"""From text to the IR and back. `documents` is the way in, and `edits` the way out."""
