"""The `station` node, which speaks for the whole station."""
