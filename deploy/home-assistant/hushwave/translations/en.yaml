configuration:
  announce:
    name: Announce to Home Assistant
    description: Send residents' names, rooms and times to the Supervisor's MQTT broker.
