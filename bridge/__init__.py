"""Everything that touches the world, and the wiring."""

__version__ = "0.3.0"
