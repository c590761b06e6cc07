"""What solvsite refuses to read. The largest PDB entries have about 4 million atoms in under 500 MB."""

MAX_FILE_BYTES = 1_000_000_000  # after decompression
MAX_ATOMS = 10_000_000
MAX_COORDINATE = 100_000.0  # Å
MAX_SYMMETRY_IMAGES = 100_000_000  # copies of atoms in the box around the model
MAX_CELLS = 1_000_000  # unit cells in that box
MAX_CROWDING = 60  # atoms within 2 Å of one atom; real models stay under 20
