"""The figures behind the dashboards."""
