"""What the pages, the API and the exports read."""
