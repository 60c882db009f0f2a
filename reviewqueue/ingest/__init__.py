"""From a file or a request body to stored payments."""
