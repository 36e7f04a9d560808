"""Training logs, from files and from Python, as series of figures along the steps."""
