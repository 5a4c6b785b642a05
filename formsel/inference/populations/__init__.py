"""What a saved model knows of its rows as a whole, and how two such populations differ."""
