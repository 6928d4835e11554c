"""Methods made of public parts alone, so that each is a template for one of your own."""
