"""The search of a photo: sources of views, the network, and one merge."""

from crypsis.inference.search.guide import Guide
from crypsis.inference.search.merge import Seen
from crypsis.inference.search.run import search
from crypsis.inference.search.views import Look, View, Viewer

__all__ = ["Guide", "Look", "Seen", "View", "Viewer", "search"]
