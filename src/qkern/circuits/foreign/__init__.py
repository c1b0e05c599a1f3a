"""Circuits from and to Qiskit, OpenQASM 3 and PennyLane."""
