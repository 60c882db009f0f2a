"""From a file or a request body to checked rows."""
