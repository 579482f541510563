# netget --plugin examples/plugin/gauge.mjs --load examples/plugin/gauge.yaml
actions:
  - type: open_server
    protocol: gauge
    port: 0
    event_handlers:
      - event_pattern: gauge_read
        match: { sensor: boiler }
        handler: { type: static, actions: [{ type: send_value, value: 71.5 }] }
