"""Put the skill where coding agents look for it, take it away again, and report on it."""

from council_graph.skill.health import installs
from council_graph.skill.installer import install, uninstall

__all__ = ["install", "installs", "uninstall"]
