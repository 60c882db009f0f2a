"""Charts, tables, form fields and formats that several pages share."""
