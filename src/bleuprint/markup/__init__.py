"""What a text holds beside language. The text steps keep it, and the checks look for it."""
