"""Reports as one HTML file that needs no network. They draw on the terminal's own columns, facts and charts."""
