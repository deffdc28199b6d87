"""Arguments and output; starts the window."""
