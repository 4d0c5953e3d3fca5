"""Model folders: reading and writing networks, tokenizers and their configuration."""
