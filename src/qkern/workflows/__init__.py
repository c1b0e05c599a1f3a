"""Whole jobs: what `qkern.study` and each command do."""
