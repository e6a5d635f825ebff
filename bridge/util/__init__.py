"""Small tools that know nothing of jobs, checks or the config."""
