name: Hushwave
version: "0.2.0"
slug: hushwave
description: Who is in the room, from Wi-Fi and RFID signals, without showing what they do.
arch: [aarch64, amd64]
uart: true
services: ["mqtt:want"]
homeassistant_api: true
ingress: true
ingress_port: 8099
panel_icon: mdi:account-search
backup: cold
ports:
  5005/udp: 5005
  5001/udp: null
  5500/udp: null
ports_description:
  5005/udp: For RuView nodes
  5001/udp: Only for Micro-ESPectre boards
  5500/udp: Only for a Nexmon radio
options:
  announce: true
schema:
  announce: bool
