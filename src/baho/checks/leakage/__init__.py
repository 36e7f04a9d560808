"""The signs by which a column shows that it was made from the target. `table/leak.py` weighs them."""
