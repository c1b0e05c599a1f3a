"""Egginger, Sakhnenko and Lorenz, "A Hyperparameter Study for Quantum Kernel Methods"."""
