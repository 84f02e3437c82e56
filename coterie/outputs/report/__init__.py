"""`coterie report`: a version explained in one HTML page, for a reader who is not a graph expert."""
