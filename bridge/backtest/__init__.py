"""`backtest`: where past readings come from, and what is said of their replay."""
