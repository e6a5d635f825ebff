"""The bridge as a Home Assistant app. Its manifest is config.json, at the root of the project."""
