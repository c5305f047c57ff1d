"""Runs the benchmarks and writes the tables and charts of docs/performance.md."""
