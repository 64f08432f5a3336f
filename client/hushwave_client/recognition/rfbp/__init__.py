"""RFBP-Net as its paper gives it. docs/papers.md lists the readings taken where the paper leaves a choice."""
