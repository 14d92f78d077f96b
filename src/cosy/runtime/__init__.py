"""A trained model: predicting, saving, loading and exporting."""
