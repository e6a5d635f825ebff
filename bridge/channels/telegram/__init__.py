"""The two-way channel to a Telegram bot."""
