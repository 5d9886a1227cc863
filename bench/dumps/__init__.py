"""Seeded dumps of correct and faulty matrix products, to measure `mxref check` on."""
