"""From rows and numbers to sentences and tables, for the terminal and the report alike."""
