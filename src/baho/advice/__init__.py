"""The verdict, remedies, learning curves and their forecasts, and tuning."""
