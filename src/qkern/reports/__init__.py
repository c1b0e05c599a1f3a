"""Findings, put into words."""
