"""One file for each protocol. All of them call one `Service`."""
