"""Pins: their text, their place in a request, and the splice that puts them there."""
