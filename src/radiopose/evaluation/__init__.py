"""Splits, metrics, baselines and the report."""
