"""From stored predictions to conclusions."""
