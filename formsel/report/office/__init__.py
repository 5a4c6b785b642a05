"""What the PowerPoint and Word writers are made of."""
