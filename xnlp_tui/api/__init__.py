"""The public functions: one file for each verb. Arguments mean what the flags of the same names do."""
