"""The upload page: a file, a preview of how it would be read, and storing it."""
