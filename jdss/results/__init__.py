"""What the results of every kind of model share."""
