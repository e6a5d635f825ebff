"""The jobs that exist: their definitions, their state, and the requests about them."""
