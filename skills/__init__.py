"""One module per `foal learn` name."""
