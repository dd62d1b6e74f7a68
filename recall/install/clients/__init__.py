"""An installer for each client. `recall/install/registry.py` lists them."""
