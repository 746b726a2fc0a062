"""One module for each app, run by the Python of that app's environment (3.9 for Kompute)."""
