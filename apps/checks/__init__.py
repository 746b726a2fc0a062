"""The checks: one module for each app, which runs the app's cases and compares their results.

A check runs in the Python of its app's own environment. For Kompute that is Python 3.9.
"""
