"""Between data and strategies: column roles, the sample that they give, and the record of the dataset."""
