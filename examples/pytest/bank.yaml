# netget --no-model --load bank.yaml --exec pytest
actions:
  - type: open_server
    protocol: postgresql
    port: 0
    data:
      accounts: [{ id: 1, pennies: 0 }]
    event_handlers:
      - event_pattern: postgresql_query
        match: { statement: { $glob: "update *" } }
        every: 3
        handler:
          type: static
          actions: [{ type: postgresql_error_response, code: "40001", message: could not serialize access }]
