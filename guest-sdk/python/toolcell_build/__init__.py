"""Makes a component of a Python project. `toolcell build` runs this on the author's own Python."""
