"""Points near the surface: the thesis's non-sites, and learned water placement."""
