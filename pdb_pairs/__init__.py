"""Lists of unbound/bound PDB pairs, ids only."""
