"""Why a trained model scores worse on new rows."""
