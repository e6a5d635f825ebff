"""Probes of URLs, ports, hosts and the bridge's own machine."""
