"""The files in which apps keep their texts by key, each as a catalog."""
