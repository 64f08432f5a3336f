"""What commands and the agent both do: enroll, learn, forget, answer, back up and restore."""
