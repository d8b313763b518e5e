"""Faults for the tests and the benchmarks."""
