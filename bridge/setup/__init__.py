"""The guided set-up behind `init`."""
