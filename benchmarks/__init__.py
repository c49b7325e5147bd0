"""Measurements, run by hand on a home that is given as an argument. docs/benchmarks.md has the method and figures."""
