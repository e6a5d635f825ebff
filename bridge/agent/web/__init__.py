"""Fetching pages and searching, for the web tools."""
