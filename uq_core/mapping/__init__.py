"""From a model to measures: window by window, or for one pixel."""
