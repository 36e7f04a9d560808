"""The only caller of fit and predict."""
