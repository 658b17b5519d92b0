"""Pure functions: arrays in, index arrays out. One file for each family, and the steps that they share."""
