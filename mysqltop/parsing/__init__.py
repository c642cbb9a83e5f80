"""Reading a server's text: what the sources, the model and the store all need, and none of them owns."""
