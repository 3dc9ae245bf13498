"""One thin file for each verb. A verb imports what it needs when it runs, so that `--help` is instant."""
