"""The rules that find secrets and private text. `logs.redaction` applies them."""
