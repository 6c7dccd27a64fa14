"""The wordings by which a revision is known, or doubted."""
