"""The fast paths for x86 processors. Each has a plain twin."""
