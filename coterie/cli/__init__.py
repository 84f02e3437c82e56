"""The `coterie` command. Each handler imports what it needs when it runs, so that light commands stay quick."""
