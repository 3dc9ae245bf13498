"""A scored split: its report, tables and charts."""
