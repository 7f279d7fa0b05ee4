"""Tables, and the numbers and classes in their columns."""
