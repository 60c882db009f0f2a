"""Reading the values of a column: amounts, times, labels and attributes."""
