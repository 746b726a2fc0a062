"""The parts of `packaging/build`. They need nothing but Python 3.11's standard library."""
