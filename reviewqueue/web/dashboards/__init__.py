"""The dashboards: a module for each tab, and the drill-down."""
