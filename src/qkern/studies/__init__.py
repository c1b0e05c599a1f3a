"""Searching a grid of settings, and weighing the result against classical models."""
