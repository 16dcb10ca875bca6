"""Figures drawn with pyqtgraph."""
