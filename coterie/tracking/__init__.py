"""Community ids, confidence and events, from one version to the next."""
