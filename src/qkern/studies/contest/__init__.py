"""How rows are split, and how candidates are raced and scored on them."""
