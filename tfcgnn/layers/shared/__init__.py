"""The layers and the parts that both families use."""
