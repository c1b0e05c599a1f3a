"""Reading tables, auditing them and preparing them for a kernel."""
