"""The two databases behind one interface, and copying between them."""
