"""Export formats, one file each. Each writes a folder, and returns the lines of Python that use it."""
