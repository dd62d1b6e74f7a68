"""`local-recall ui`: a web page on the service layer, for this machine alone."""
