"""Fits, forecasts and backtests as users see them: tables, plots and files."""
