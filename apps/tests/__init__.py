"""Tests of the harness itself. They need no driver and no app."""
