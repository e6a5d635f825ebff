"""Moves the jobs and the workspace of nanobot, Hermes and OpenClaw in."""
