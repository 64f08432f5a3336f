blueprint:
  name: "Hushwave: ask who it was"
  description: >-
    Asks on a phone who a visit was, at most three times a day and without a sound. One tap teaches Hushwave.
    First allow this on Hushwave's page, under Set up.
  domain: automation
  homeassistant:
    min_version: 2026.12.0
  input:
    phone:
      name: Phone
      description: It needs Home Assistant's app.
      selector:
        device:
          filter: {integration: mobile_app}
    question:
      name: Hushwave's Question
      default: event.hushwave_question
      selector:
        entity:
          filter: {integration: mqtt, domain: event}
    answer:
      name: Hushwave's Answer
      default: notify.hushwave_answer
      selector:
        entity:
          filter: {integration: mqtt, domain: notify}

mode: queued

triggers:
  # A state trigger would ask again whenever the entity becomes available.
  - id: question
    trigger: event.received
    target: {entity_id: !input question}
    options: {event_type: [question]}
  # Each button carries its visit, so a tap counts for the right one however late it comes, also after a restart.
  - id: tap
    trigger: event
    event_type: mobile_app_notification_action

conditions:
  - "{{ trigger.id == 'question' or trigger.event.data.get('action') is match('HUSHWAVE_[0-9a-f]+_[0-9a-f]*$') }}"

actions:
  - if:
      - condition: trigger
        id: question
    then:
      - domain: mobile_app
        type: notify
        device_id: !input phone
        title: Who was it?
        message: >-
          {% set visit = trigger.to_state.attributes -%}
          Someone was in {{ visit.room }} at {{ visit.time | as_timestamp | timestamp_custom('%H:%M') }}.
        data:
          tag: "hushwave_{{ trigger.to_state.attributes.id }}"
          channel: Hushwave
          importance: low
          timeout: 86400
          push: {interruption-level: passive}
          # Android shows three buttons, so the guest's is among the first three.
          actions: >-
            {% set visit = trigger.to_state.attributes %}
            {% set buttons = namespace(all=[]) %}
            {% for who in visit.residents[:2] + [{'name': 'A guest', 'key': ''}] + visit.residents[2:9] %}
              {% set buttons.all = buttons.all + [{'action': 'HUSHWAVE_' ~ visit.id ~ '_' ~ who.key, 'title': who.name}] %}
            {% endfor %}
            {{ buttons.all }}
    else:
      - action: notify.send_message
        target: {entity_id: !input answer}
        data:
          message: >-
            {% set _, visit, key = trigger.event.data.action.split('_') -%}
            {{ {'type': 'answer', 'visit': visit, 'resident': key or none} | to_json }}
