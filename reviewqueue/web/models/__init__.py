"""The Models page, and the tabs of one version."""
