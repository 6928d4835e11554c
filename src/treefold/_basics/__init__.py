"""Arrays, random keys and recursion on the heap."""
