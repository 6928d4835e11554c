"""The stages of reading a delimited file: text, layout, columns, numbers and dates."""
