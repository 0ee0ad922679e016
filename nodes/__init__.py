"""One module per node, and the graph that joins them."""
