"""Photos: locating, decoding, the image encoder and the feature cache."""
