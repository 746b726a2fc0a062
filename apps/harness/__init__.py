"""Installs the apps and runs the checks on a driver. Needs only Python's standard library."""
