"""What a quantum device does to a model: its noise, its cost, and plans for a budget."""
