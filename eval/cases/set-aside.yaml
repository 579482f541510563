# The cases that are set aside: no prompt, check or code may be tuned on them. All are model-written.
# eval/cases.ts explains the fields.
- id: http-maintenance
  protocol: http
  kind: fixed
  say: 'maintenance page, http, port {port}. all paths 503 with body "Back at noon" and header Retry-After: 120'
  checks:
    - run: curl -si -m $WAIT $URL/shop/cart
      has: [ "^HTTP/1.1 503", "^[Rr]etry-[Aa]fter: 120$", Back at noon ]
  solution:
    event_handlers:
      - event_pattern: http_request
        handler:
          type: static
          actions: [ { type: send_http_response, status: 503, body: Back at noon, headers: { Retry-After: "120" } } ]
- id: http-line-total
  protocol: http
  kind: computed
  say: 'For my checkout tests I want an HTTP server on port {port}. I POST JSON like {"price":4,"qty":3} to /total and get back {"total":12}, so price times qty'
  checks:
    - run: 'curl -s -m $WAIT --json ''{"price":13,"qty":7}'' $URL/total'
      has: '"total": ?91\b'
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { method: POST, path: /total }
        handler:
          type: script
          language: javascript
          code: "const { price, qty } = input.event.json; return [{ type: 'send_http_response', status: 200, body: { total: price * qty } }];"
- id: http-language
  protocol: http
  kind: condition
  say: 'Please make HTTP server in port {port}. The page /welcome must show "Bienvenido" if the query parameter lang is es, in other case it shows "Welcome"'
  checks:
    - run: 'curl -s -m $WAIT "$URL/welcome?lang=es"'
      has: Bienvenido
    - run: 'curl -s -m $WAIT "$URL/welcome?lang=de"'
      has: Welcome
      lacks: Bienvenido
    - run: curl -s -m $WAIT $URL/welcome
      has: Welcome
      lacks: Bienvenido
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: /welcome, query.lang: es }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: Bienvenido } ] }
      - event_pattern: http_request
        match: { path: /welcome }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: Welcome } ] }
- id: http-fixture
  protocol: http
  kind: data
  say: "The backend isn't ready yet, so could you run a web server on port {port} that gives my frontend the contents of rates.json when it asks for /api/rates?"
  files: { rates.json: '[{"currency":"NOK","rate":11.62},{"currency":"JPY","rate":163.4}]' }
  checks:
    - run: curl -s -m $WAIT $URL/api/rates
      has: [ '"currency": ?"NOK"', '"rate": ?163\.4' ]
  solution:
    files: [ rates.json ]
    event_handlers:
      - event_pattern: http_request
        match: { path: /api/rates }
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'send_http_response', status: 200, body: readFile('rates.json') }];"
- id: http-release
  protocol: http
  kind: follow-up
  say: 'http on {port}, /version returns "1.4.0" and /owner returns "platform team"'
  follow_ups: [ "we just shipped, so the version is 1.5.0 now" ]
  checks:
    - run: curl -s -m $WAIT $URL/version
      has: '1\.5\.0'
      lacks: '1\.4\.0'
    - run: curl -s -m $WAIT $URL/owner
      has: platform team
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: /version }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: 1.5.0 } ] }
      - event_pattern: http_request
        match: { path: /owner }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: platform team } ] }
- id: http-throttled
  protocol: http
  kind: fault
  say: 'Testing our backoff logic. HTTP stub on port {port}: /search normally responds "no results", but every third call gets a 429'
  checks:
    - run: 'for i in 1 2 3; do curl -s -m $WAIT -o body$i -w "%{http_code} " $URL/search; done; cat body1'
      has: [ "^200 200 429 ", no results ]
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: /search }
        every: 3
        handler: { type: static, actions: [ { type: send_http_response, status: 429 } ] }
      - event_pattern: http_request
        match: { path: /search }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: no results } ] }
- id: client-http-put
  protocol: http
  kind: client
  say: 'PUT the text "build 88 is live" to http://127.0.0.1:{port}/status.txt'
  files:
    nginx.conf: |
      daemon off; master_process off; pid nginx.pid; events {}
      http {
        access_log off;
        client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
        server { listen 127.0.0.1:PORT; root www; dav_methods PUT; }
      }
    www/status.txt: nothing yet
  peer: sed -i s/PORT/$PORT/ nginx.conf && nginx -p $PWD -e stderr -c nginx.conf
  checks:
    - run: cat www/status.txt
      has: ^build 88 is live$
  solution:
    steps: [ { type: send_http_request, method: PUT, path: /status.txt, body: build 88 is live } ]
- id: sse-keepalive
  protocol: sse
  kind: task
  say: 'I''m learning EventSource and need something to connect to. Can you do server-sent events on port {port} at /feed, pushing "still here" each second?'
  checks:
    - run: "curl -sN -m $((WAIT + 2)) $URL/feed | grep -m 2 ^data:"
      has: 'still here.*\n.*still here'
  solution:
    scheduled_tasks: [ { task_id: feed, interval_secs: 1, actions: [ { type: send_sse_event, data: still here } ] } ]
- id: ws-sequence
  protocol: websocket
  kind: task
  say: "websocket, port {port}. once a second broadcast a number that goes up by one each time"
  checks:
    - run: >-
        python -c "import re; from websockets.sync.client import connect; peer = connect('ws://127.0.0.1:$PORT/', open_timeout=$WAIT).__enter__(); first, second = [int(re.search('[0-9]+', peer.recv($WAIT))[0]) for _ in range(2)]; print('step', second - first); peer.close()"
      has: ^step 1$
  solution:
    scheduled_tasks:
      - task_id: count
        interval_secs: 1
        actions: [ { type: broadcast_websocket_text, text: "{{event.execution}}" } ]
- id: tcp-largest
  protocol: tcp
  kind: computed
  say: "On TCP port {port} the client sends a line of numbers separated with commas, and the server must answer only the biggest one"
  checks:
    - run: 'python $ASK tcp "9,104,37"'
      has: '\b104\b'
      lacks: '\b37\b'
  solution:
    event_handlers:
      - event_pattern: tcp_data_received
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'send_tcp_data', data: Math.max(...input.event.text.split(',')) + '\\n' }];"
- id: udp-receipt
  protocol: udp
  kind: computed
  say: 'UDP listener on {port}, acknowledge each packet with "ACK n" where n is its size in bytes'
  checks:
    - run: python $ASK udp temperature
      has: ^ACK 11$
    - run: python $ASK udp wind
      has: ^ACK 4$
  solution:
    event_handlers:
      - event_pattern: udp_datagram_received
        handler: { type: static, actions: [ { type: send_udp_response, data: "ACK {{event.data_length}}" } ] }
- id: tls-gate
  protocol: tls
  kind: condition
  say: 'Simulate our door controller over TLS, port {port}. A line that starts with BADGE gets "granted"; any other line gets "denied"'
  checks:
    - run: python $ASK tls "BADGE 5521"
      has: granted
      lacks: denied
    - run: python $ASK tls "PIN 5521"
      has: denied
      lacks: granted
  solution:
    event_handlers:
      - event_pattern: tls_data_received
        match: { text: { $glob: BADGE* } }
        handler: { type: static, actions: [ { type: send_data, data: "granted\n" } ] }
      - event_pattern: tls_data_received
        handler: { type: static, actions: [ { type: send_data, data: "denied\n" } ] }
- id: telnet-pirate
  protocol: telnet
  kind: role-play
  say: "My kids want to telnet to port {port} and chat with a friendly pirate called Captain Pickle. He should keep it to a line or two"
  checks:
    - run: python $ASK telnet --greeted "Ahoy! What is your name?"
      has: "[Pp]ickle|PICKLE"
- id: ssh-service
  protocol: ssh
  kind: fixed
  say: 'Fake host for a deploy script test: SSH on port {port}, any login works, and running "systemctl is-active nginx" outputs "inactive"'
  checks:
    - run: sshpass -p x ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $PORT deploy@127.0.0.1 systemctl is-active nginx
      has: ^inactive$
  solution:
    startup_params: { users: { "*": null } }
    event_handlers:
      - event_pattern: ssh_shell_command
        match: { command: systemctl is-active nginx }
        handler: { type: static, actions: [ { type: ssh_shell_response, response: inactive } ] }
- id: dns-alias
  protocol: dns
  kind: fixed
  say: "dns {port}: www.museum.test is a CNAME to edge.museum.test, which has the IPv6 address 2001:db8::17"
  checks:
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 www.museum.test CNAME
      has: '^edge\.museum\.test\.$'
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 edge.museum.test AAAA
      has: "^2001:db8::17$"
  solution:
    event_handlers:
      - event_pattern: dns_query
        match: { domain: www.museum.test }
        handler:
          type: static
          actions: [ { type: send_dns_records, records: [ { type: CNAME, value: edge.museum.test } ] } ]
      - event_pattern: dns_query
        match: { domain: edge.museum.test }
        handler:
          type: static
          actions: [ { type: send_dns_records, records: [ { type: AAAA, value: "2001:db8::17" } ] } ]
- id: dns-sluggish
  protocol: dns
  kind: fault
  say: "I need to reproduce a laggy resolver. DNS on port {port}, cache.test is 10.4.4.4, and hold every answer back by 1500 ms"
  checks:
    - run: dig @127.0.0.1 -p $PORT +time=$WAIT +tries=1 cache.test
      has: [ '\sA\s+10\.4\.4\.4$', 'Query time: (?:1[4-9]|2\d)\d\d msec' ]
  solution:
    faults: [ { delay_ms: 1500 } ]
    event_handlers:
      - event_pattern: dns_query
        match: { domain: cache.test }
        handler:
          type: static
          actions: [ { type: send_dns_records, records: [ { type: A, value: 10.4.4.4 } ] } ]
- id: doh-internal
  protocol: doh
  kind: condition
  say: "DNS-over-HTTPS resolver on port {port}. Anything under office.test resolves to 10.20.0.1; queries for other domains get REFUSED"
  checks:
    - run: dig @127.0.0.1 -p $PORT +https +short +time=$WAIT +tries=1 wiki.office.test
      has: '^10\.20\.0\.1$'
    - run: dig @127.0.0.1 -p $PORT +https +time=$WAIT +tries=1 wiki.home.test
      has: "status: REFUSED"
  solution:
    event_handlers:
      - event_pattern: dns_query
        match: { domain: { $glob: "*.office.test" } }
        handler:
          type: static
          actions: [ { type: send_dns_records, records: [ { type: A, value: 10.20.0.1 } ] } ]
      - event_pattern: dns_query
        handler: { type: static, actions: [ { type: send_dns_refused } ] }
- id: redis-guarded
  protocol: redis
  kind: follow-up
  say: 'Hi, can I get a Redis on port {port} that already has "gold" stored under tier?'
  follow_ups: [ 'oh, and if anyone tries FLUSHALL, give them the error "not on my watch"' ]
  checks:
    - run: redis-cli -p $PORT flushall
      has: not on my watch
    - run: redis-cli -p $PORT get tier
      has: ^gold$
  solution:
    data: { tier: gold }
    event_handlers:
      - event_pattern: redis_command
        match: { name: FLUSHALL }
        handler: { type: static, actions: [ { type: redis_error, message: not on my watch } ] }
- id: client-memcached-evict
  protocol: memcached
  kind: client
  say: 'the key "banner" is stale in memcached at 127.0.0.1:{port}, get rid of it'
  files: { banner: summer sale, footer: all rights reserved }
  peer: memcached -u $(id -un) -l 127.0.0.1 -p $PORT
  setup: memccp --servers=127.0.0.1:$PORT banner footer
  checks:
    - run: python $ASK tcp $'get banner footer\r'
      has: all rights reserved
      lacks: summer sale
  solution:
    steps: [ { type: execute_memcached_command, command: delete banner } ]
- id: mysql-export
  protocol: mysql
  kind: data
  say: "I have exported file invoices.csv and I would like to make SQL queries on it with my MySQL client. Use port {port} please"
  files:
    {
      invoices.csv: "id,customer,amount

        1,Brandt,120

        2,Okafor,75

        3,Brandt,310\n"
    }
  checks:
    - run: mariadb -h127.0.0.1 -P$PORT -N -e "select sum(amount) from invoices where customer = 'Brandt'"
      has: '^430(?:\.0+)?$'
  solution: { data: invoices.csv }
- id: postgres-account
  protocol: postgresql
  kind: login
  say: "Postgres, port {port}. One account: reporting, password Qu4rter. Wrong credentials must be rejected"
  checks:
    - run: 'PGPASSWORD=Qu4rter psql -w -h 127.0.0.1 -p $PORT -U reporting -d postgres -Atc "select 1"'
      has: ^1$
    - run: PGPASSWORD=quarter psql -w -h 127.0.0.1 -p $PORT -U reporting -d postgres -Atc "select 1"
      has: authentication failed
  solution: { startup_params: { users: { reporting: Qu4rter } } }
- id: mqtt-devices
  protocol: mqtt
  kind: login
  say: "My two gadgets need an MQTT broker on port {port}. One signs in as boiler with password warm1, the other as garage with password door2, and nobody else should get in"
  checks:
    - run: "mosquitto_pub -p $PORT -u boiler -P warm1 -t a -m b; echo status $?"
      has: status 0
    - run: "mosquitto_pub -p $PORT -u garage -P door2 -t a -m b; echo status $?"
      has: status 0
    - run: mosquitto_pub -p $PORT -u garage -P warm1 -t a -m b
      has: "not authori[sz]ed|bad user name"
  solution: { startup_params: { users: { boiler: warm1, garage: door2 } } }
- id: smtp-subject
  protocol: smtp
  kind: condition
  say: 'Mail server (SMTP) on port {port} for a filter test. Expected: a message with "lottery" in its subject is refused with 554, any other is accepted'
  checks:
    - run: 'swaks -s 127.0.0.1:$PORT --timeout $WAIT -f a@a.test -t b@b.test --h-Subject "Your lottery prize" -S'
      has: '\*\* +554'
    - run: 'swaks -s 127.0.0.1:$PORT --timeout $WAIT -f a@a.test -t b@b.test --h-Subject "Lunch plans" -S; echo status $?'
      has: status 0
  solution:
    event_handlers:
      - event_pattern: smtp_message_received
        match: { subject: { $contains: lottery } }
        handler: { type: static, actions: [ { type: send_smtp_error, code: 554, message: Refused } ] }
- id: pop3-code
  protocol: pop3
  kind: fixed
  say: 'Our signup test reads its mail by POP3 on port {port}. Whoever logs in should find a single message, subject "Confirm your account", body "Your code is 482913"'
  checks:
    - run: curl -s -m $WAIT -u qa:x pop3://127.0.0.1:$PORT/1
      has: [ "^Subject: Confirm your account", Your code is 482913 ]
  solution:
    event_handlers:
      - event_pattern: pop3_mailbox_requested
        handler:
          type: static
          actions:
            - type: send_pop3_messages
              messages: [ { from: signup@app.test, subject: Confirm your account, text: Your code is 482913 } ]
- id: imap-account
  protocol: imap
  kind: login
  say: "I need IMAP server at port {port}. Only the user yusuf can enter, his password is kestrel9"
  checks:
    - run: "curl -s -m $WAIT -u yusuf:kestrel9 imap://127.0.0.1:$PORT; echo status $?"
      has: status 0
    - run: "curl -s -m $WAIT -u yusuf:falcon imap://127.0.0.1:$PORT; echo status $?"
      has: status 67
    - run: "curl -s -m $WAIT -u elif:kestrel9 imap://127.0.0.1:$PORT; echo status $?"
      has: status 67
  solution: { startup_params: { users: { yusuf: kestrel9 } } }
- id: client-ftp-report
  protocol: ftp
  kind: client
  say: "Log in to the FTP server at 127.0.0.1:{port} as audit with password ledger5 and show me what totals.txt says"
  files: { remote/totals.txt: 312 crates shipped }
  peer: python -m pyftpdlib -i 127.0.0.1 -p $PORT -d remote -u audit -P ledger5
  checks:
    - run: cat $OUTPUT
      has: 312 crates shipped
  solution:
    startup_params: { username: audit, password: ledger5 }
    steps: [ { type: read_file, path: totals.txt } ]
- id: tftp-netboot
  protocol: tftp
  kind: data
  say: "tftp for pxe boot, port {port}, root dir ./netboot"
  files: { netboot/pxelinux.cfg/default: "DEFAULT rescue\n" }
  checks:
    - run: "curl -s -m $WAIT tftp://127.0.0.1:$PORT/pxelinux.cfg/default"
      has: ^DEFAULT rescue$
  solution: { data: netboot }
- id: s3-object
  protocol: s3
  kind: fixed
  say: 'Local S3 on port {port}, no credentials needed. The bucket releases has an object latest.txt containing "v7.2.1"'
  checks:
    - run: curl -s -m $WAIT $URL/releases/latest.txt
      has: '^v7\.2\.1$'
  solution:
    event_handlers:
      - event_pattern: file_read
        match: { path: /releases/latest.txt }
        handler: { type: static, actions: [ { type: send_file, content: v7.2.1 } ] }
- id: ldap-entry
  protocol: ldap
  kind: fixed
  say: "Set up LDAP on port {port} with one person in it, uid=noor,dc=school,dc=test, whose mail is noor@school.test"
  checks:
    - run: "ldapsearch -x -H ldap://127.0.0.1:$PORT -b dc=school,dc=test uid=noor"
      has: '^mail: noor@school\.test$'
  solution:
    event_handlers:
      - event_pattern: ldap_search
        handler:
          type: static
          actions:
            - type: send_ldap_entries
              entries:
                - dn: uid=noor,dc=school,dc=test
                  attributes: { objectClass: [ inetOrgPerson ], uid: [ noor ], mail: [ noor@school.test ] }
- id: jsonrpc-fahrenheit
  protocol: jsonrpc
  kind: computed
  say: "Could you run JSON-RPC on port {port}? The method toFahrenheit gets a named parameter, celsius, and its result is the converted number"
  checks:
    - run: curl -s -m $WAIT --json '{"jsonrpc":"2.0","id":1,"method":"toFahrenheit","params":{"celsius":35}}' $URL
      has: '"result":95[,}]'
  solution:
    event_handlers:
      - event_pattern: jsonrpc_method_call
        match: { method: toFahrenheit }
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'jsonrpc_success', result: input.event.params.celsius * 9 / 5 + 32 }];"
- id: xmlrpc-slug
  protocol: xmlrpc
  kind: computed
  say: "xmlrpc {port}. slugify(title) returns the title in lower case with its spaces turned into hyphens"
  checks:
    - run: python -c "import xmlrpc.client as x; print(x.ServerProxy('$URL').slugify('Ten Green Bottles'))"
      has: ^ten-green-bottles$
  solution:
    event_handlers:
      - event_pattern: xmlrpc_method_call
        match: { method: slugify }
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'send_xmlrpc_response', value: input.event.params[0].toLowerCase().replaceAll(' ', '-') }];"
- id: grpc-stock
  protocol: grpc
  kind: condition
  say: "Stub the gRPC service in stock.proto on port {port}. GetItem for sku A100 returns quantity 14, and any other sku fails with NOT_FOUND"
  files:
    stock.proto: &stock |
      syntax = "proto3";
      service Stock { rpc GetItem (Lookup) returns (Item); }
      message Lookup { string sku = 1; }
      message Item { int32 quantity = 1; }
  checks:
    - run: 'grpcurl -plaintext -d ''{"sku":"A100"}'' 127.0.0.1:$PORT Stock/GetItem'
      has: '"quantity": 14\b'
    - run: 'grpcurl -plaintext -d ''{"sku":"B200"}'' 127.0.0.1:$PORT Stock/GetItem'
      has: "Code: NotFound"
  solution:
    startup_params: { proto_schema: *stock }
    event_handlers:
      - event_pattern: grpc_request
        match: { request.sku: A100 }
        handler: { type: static, actions: [ { type: send_grpc_message, message: { quantity: 14 } } ] }
      - event_pattern: grpc_request
        handler: { type: static, actions: [ { type: send_grpc_status, code: NOT_FOUND } ] }
- id: mcp-on-call
  protocol: mcp
  kind: fixed
  say: 'To try out my agent I need an MCP server on port {port} with one tool, who_is_on_call, that takes no arguments and returns "Priya until Friday"'
  checks:
    - run: >-
        curl -s -m $WAIT -H "Accept: application/json, text/event-stream" $URL/mcp --json '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"who_is_on_call","arguments":{}}}'
      has: '"result":.*Priya until Friday'
      lacks: '"isError": ?true'
  solution:
    event_handlers:
      - event_pattern: mcp_tool_call
        match: { tool: who_is_on_call }
        handler: { type: static, actions: [ { type: send_mcp_result, text: Priya until Friday } ] }
- id: snmp-battery
  protocol: snmp
  kind: fixed
  say: "fake UPS for our monitoring, snmp port {port}, oid 1.3.6.1.2.1.33.1.2.4.0 = integer 87"
  checks:
    - run: "snmpget -v2c -c public -t $WAIT -r 0 127.0.0.1:$PORT 1.3.6.1.2.1.33.1.2.4.0"
      has: "INTEGER: 87$"
  solution:
    event_handlers:
      - event_pattern: snmp_request
        handler:
          type: static
          actions: [ { type: send_snmp_response, variables: [ { oid: 1.3.6.1.2.1.33.1.2.4.0, type: integer, value: 87 } ] } ]
- id: finger-away
  protocol: finger
  kind: fixed
  say: 'Just for nostalgia, run a finger daemon on port {port}. Looking up greta should show "Gone sailing, back in June"'
  checks:
    - run: "printf 'greta\\r\\n' | nc -w $WAIT 127.0.0.1 $PORT"
      has: "Gone sailing, back in June"
  solution:
    event_handlers:
      - event_pattern: finger_query
        match: { user: greta }
        handler: { type: static, actions: [ { type: send_finger_reply, text: "Gone sailing, back in June" } ] }
- id: whois-invented
  protocol: whois
  kind: role-play
  say: "Act like a domain registry's WHOIS on port {port}. For any domain, invent a believable record of three lines: the domain name, the registrar and the creation date"
  checks:
    - run: printf 'lanterns.test\r\n' | nc -w $WAIT 127.0.0.1 $PORT
      has: [ 'lanterns\.test|LANTERNS\.TEST', "[Rr]egistrar|REGISTRAR", '\b(?:19|20)\d\d\b' ]
