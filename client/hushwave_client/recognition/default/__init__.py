"""The default recipe: WiPIN's enrollment and rejection, on an RFBP-Net encoder that homes can train together."""
