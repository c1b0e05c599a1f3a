"""Which candidates a study tries, which it leaves out, and what identifies each."""
