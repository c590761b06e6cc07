"""What the columns mean, in the words that every output uses."""

MEANINGS = {
    "p_site": "chance that a crystal structure shows a water within 1 Å of here",
    "p_conserved": "chance of being seen again in a ligand-bound structure, wherever the ligand binds",
    "p_pocket": "chance of staying if a ligand binds right here; use this one in a binding site",
}


def one_line(text: str) -> str:
    """Users' text without the line breaks and control codes that would end a comment or steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
