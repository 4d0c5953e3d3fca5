"""A loaded model: its folder, and text in and text out."""
