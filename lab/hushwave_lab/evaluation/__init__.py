"""How well homes name their residents: alone, federated or pooled."""
