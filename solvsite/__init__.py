"""Place, check and classify the water in protein structures."""

__version__ = "0.1.0"
