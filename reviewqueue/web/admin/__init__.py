"""The pages that only an admin sees."""
