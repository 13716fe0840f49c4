"""Error floors: failures too rare to simulate are found, counted, sorted and trained on."""
