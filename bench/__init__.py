"""Benchmarks, each beside the fastest peer."""
