"""The dock and its sections. Each follows the session and holds no state of its own."""
