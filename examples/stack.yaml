# All that a small shop depends on: netget --no-model --load stack.yaml --exec 'your tests'
actions:
  - type: open_server
    protocol: mysql
    port: 0
    data:
      database: shop
      tables:
        - name: products
          columns: [id, name, "price decimal(8,2)"]
          rows: [{ name: Tea, price: 2.5 }]

  - type: open_server
    protocol: redis
    port: 0
    data: { "feature:checkout": "on" }

  - type: open_server
    protocol: http
    port: 0
    faults: [{ delay_ms: 20, jitter_ms: 30 }]
    event_handlers:
      - event_pattern: http_request
        match: { method: POST, path: /charges }
        handler:
          type: static
          actions: [{ type: send_http_response, status: 201, body: { paid: "{{event.json.amount}}" } }]

  - type: open_server
    protocol: dns
    port: 0
    event_handlers:
      - event_pattern: dns_query
        match: { domain: payments.test }
        handler:
          type: static
          actions: [{ type: send_dns_records, records: [{ type: A, value: 127.0.0.1 }] }]
