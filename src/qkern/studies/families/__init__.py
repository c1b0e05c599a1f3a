"""The kinds of model that a study can score. Each is one small class of `Family`."""
