"""gdviz makes gradient descent visible."""
