"""Loads every kind of component, gbench's or a user's, and settles its identity and its trust."""
