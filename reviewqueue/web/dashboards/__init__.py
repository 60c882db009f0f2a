"""The dashboards: a module for each tab, and the payments behind their figures."""
