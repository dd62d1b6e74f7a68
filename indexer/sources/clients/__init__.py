"""One module per client, each with a `SOURCE`."""
