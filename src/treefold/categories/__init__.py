"""`categories="auto"`: categories become numbers for growth, and cuts become sets again."""
