"""How far a selection can be trusted, and what it says. It gives numbers, and no wording."""
