"""The only caller of fit and predict on the user's model."""
