blueprint:
  name: "Hushwave: learn from a lock"
  description: >-
    Tells Hushwave that a resident has just unlocked the door, so that it can learn from the visit that follows.
    The code itself is never sent. Make one automation for each resident, and first allow this on Hushwave's page,
    under Set up.
  domain: automation
  homeassistant:
    min_version: 2026.12.0
  input:
    resident:
      name: Resident
      selector:
        device:
          filter: {manufacturer: Hushwave, model: Resident}
    room:
      name: The room behind the door
      selector:
        device:
          filter: {manufacturer: Hushwave, model: Room}
    lock:
      name: Lock
      description: One that says who unlocked it, as "Changed by".
      default: []
      selector:
        entity:
          filter: {domain: lock}
    changed_by:
      name: The lock's name for the resident
      description: What "Changed by" says after they have used their code.
      default: ""
      selector:
        text:
    other_triggers:
      name: Other triggers
      description: For any other lock, keypad or tag. Each must mean that this resident is coming in right now.
      default: []
      selector:
        trigger:
    answer:
      name: Hushwave's Answer
      default: notify.hushwave_answer
      selector:
        entity:
          filter: {integration: mqtt, domain: notify}

variables:
  resident: !input resident
  room: !input room
  changed_by: !input changed_by

triggers:
  - id: hushwave_lock
    trigger: state
    entity_id: !input lock
    from: [locked, unlocking, opening]
    to: [unlocked, open]
  - triggers: !input other_triggers

conditions:
  - >-
    {{ trigger.id != 'hushwave_lock' or (changed_by | string | trim != '' and
       trigger.to_state.attributes.get('changed_by', '') | trim | lower == changed_by | trim | lower) }}

actions:
  - action: notify.send_message
    target: {entity_id: !input answer}
    data:
      message: >-
        {{ {'type': 'lock', 'resident': device_attr(resident, 'name'), 'room': device_attr(room, 'name')} | to_json }}
