"""The stages of reading a file: its bytes, its format, its layout, its rows and its values."""
