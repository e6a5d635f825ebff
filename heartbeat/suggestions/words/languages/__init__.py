"""The words that code can account for, in each language. `language.py` says what the tags mean."""
