"""Delivery to the channels that confirm: the built-in ones, and outside adapters that send receipts."""
