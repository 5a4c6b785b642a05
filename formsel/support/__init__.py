"""Small general tools, such as linear algebra and atomic writes, that know nothing of tables."""
