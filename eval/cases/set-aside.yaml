# The cases that are set aside: no prompt, check or code may be tuned on them. All are model-written.
# eval/cases.ts explains the fields.
- id: http-signup-conflict
  protocol: http
  kind: fixed
  say: 'I want to see how my signup form shows errors. Can you put up an HTTP server on port {port} where posting to /register comes back as a 409 with {"error":"email taken"}?'
  checks:
    - run: 'curl -si -m $WAIT --json ''{"email":"a@b.test"}'' $URL/register'
      has: [ "^HTTP/1.1 409", '"error": ?"email taken"' ]
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { method: POST, path: /register }
        handler: { type: static, actions: [ { type: send_http_response, status: 409, body: { error: email taken } } ] }
- id: http-decoy-admin
  protocol: http
  kind: fixed
  say: 'decoy web server, port {port}. /phpmyadmin -> 403 "Access forbidden", with the Server header set to Apache/2.2.15'
  checks:
    - run: curl -si -m $WAIT $URL/phpmyadmin
      has: [ "^HTTP/1.1 403", '^[Ss]erver: Apache/2\.2\.15$', Access forbidden ]
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: /phpmyadmin }
        handler:
          type: static
          actions: [ { type: send_http_response, status: 403, body: Access forbidden, headers: { Server: Apache/2.2.15 } } ]
- id: http-basket
  protocol: http
  kind: fixed
  say: 'Start an HTTP stub on port {port} with two routes. GET /basket should return {"items":2}, and DELETE /basket should return 204 and no body.'
  checks:
    - run: curl -s -m $WAIT $URL/basket
      has: '"items": ?2\b'
    - run: curl -si -m $WAIT -X DELETE $URL/basket
      has: ^HTTP/1.1 204
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { method: GET, path: /basket }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: { items: 2 } } ] }
      - event_pattern: http_request
        match: { method: DELETE, path: /basket }
        handler: { type: static, actions: [ { type: send_http_response, status: 204 } ] }
- id: http-parcel
  protocol: http
  kind: computed
  say: 'mock tracking api, http {port}. GET /parcels/<code> responds with JSON where "code" is the code from the url and "state" is always "in transit"'
  checks:
    - run: curl -s -m $WAIT $URL/parcels/ZX4471
      has: [ '"code": ?"ZX4471"', '"state": ?"in transit"' ]
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: { $glob: /parcels/* } }
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'send_http_response', status: 200, body: { code: input.event.path.split('/')[2], state: 'in transit' } }];"
- id: http-hours
  protocol: http
  kind: computed
  say: "For my homework I need HTTP server on port {port}. When I open /minutes?hours=2 it shows 120, and like this for every number of hours"
  checks:
    - run: 'curl -s -m $WAIT "$URL/minutes?hours=17"'
      has: '\b1020\b'
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: /minutes }
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'send_http_response', status: 200, body: String(input.event.query.hours * 60) }];"
- id: http-card-limit
  protocol: http
  kind: condition
  say: 'Stand in for our payment provider over HTTP on port {port}. POST /charge takes JSON with an amount. Above 500 it answers 402 "declined", otherwise 200 "approved"'
  checks:
    - run: 'curl -si -m $WAIT --json ''{"amount":1250}'' $URL/charge'
      has: [ "^HTTP/1.1 402", declined ]
    - run: 'curl -si -m $WAIT --json ''{"amount":80}'' $URL/charge'
      has: [ "^HTTP/1.1 200", approved ]
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: /charge, json.amount: { $gt: 500 } }
        handler: { type: static, actions: [ { type: send_http_response, status: 402, body: declined } ] }
      - event_pattern: http_request
        match: { path: /charge }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: approved } ] }
- id: http-staff-area
  protocol: http
  kind: condition
  say: 'http port {port} - urls beginning with /internal/ are 403, the rest of the site just says "open to all"'
  checks:
    - run: curl -si -m $WAIT $URL/internal/payroll
      has: ^HTTP/1.1 403
      lacks: open to all
    - run: curl -si -m $WAIT $URL/blog/first-post
      has: [ "^HTTP/1.1 200", open to all ]
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: { $glob: /internal/* } }
        handler: { type: static, actions: [ { type: send_http_response, status: 403 } ] }
      - event_pattern: http_request
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: open to all } ] }
- id: http-coverage-report
  protocol: http
  kind: data
  say: "My test run left an HTML report in the coverage folder and I'd like to look at it in a browser. Could you put it on port {port}, plain HTTP?"
  files: { coverage/index.html: <h1>Lines 83%</h1>, coverage/src/cart.html: <p>cart.js 61%</p> }
  checks:
    - run: curl -sL -m $WAIT $URL/ $URL/src/cart.html
      has: [ Lines 83%, 'cart\.js 61%' ]
  solution: { data: coverage }
- id: http-job-done
  protocol: http
  kind: follow-up
  say: 'Need an HTTP mock, port {port}. /jobs/17 gives {"state":"running"} and /workers gives {"idle":4}'
  follow_ups: [ 'ok, now make that job report "finished" instead' ]
  checks:
    - run: curl -s -m $WAIT $URL/jobs/17
      has: finished
      lacks: running
    - run: curl -s -m $WAIT $URL/workers
      has: '"idle": ?4\b'
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: /jobs/17 }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: { state: finished } } ] }
      - event_pattern: http_request
        match: { path: /workers }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: { idle: 4 } } ] }
- id: http-cold-start
  protocol: http
  kind: fault
  say: 'Checking that our SDK retries. On HTTP port {port}, the very first call to /quote gets a 502, and after that it works and returns "41.20"'
  checks:
    - run: 'for i in 1 2 3; do curl -s -m $WAIT -o body -w "%{http_code} " $URL/quote; done; cat body'
      has: [ "^502 200 200 ", '41\.2' ]
  solution:
    event_handlers:
      - event_pattern: http_request
        match: { path: /quote }
        times: 1
        handler: { type: static, actions: [ { type: send_http_response, status: 502 } ] }
      - event_pattern: http_request
        match: { path: /quote }
        handler: { type: static, actions: [ { type: send_http_response, status: 200, body: "41.20" } ] }
- id: http-rain-forecast
  protocol: http
  kind: role-play
  say: "Be a weather API over HTTP on port {port}. Whatever city is in the path, make up a small JSON with the fields city and temperature"
  checks:
    - run: curl -s -m $WAIT $URL/Tromso
      has: [ '"city": ?"[Tt]roms', '"temperature": ?"?-?\d' ]
- id: client-http-tenant
  protocol: http
  kind: client
  say: "What does http://127.0.0.1:{port}/usage return if you send the header X-Tenant: orchard?"
  files:
    nginx.conf: |
      daemon off; master_process off; pid nginx.pid; events {}
      http {
        access_log off;
        client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
        server { listen 127.0.0.1:PORT; location = /usage { return 200 "37 seats for [$http_x_tenant]"; } location / { return 404; } }
      }
  peer: sed -i s/PORT/$PORT/ nginx.conf && nginx -p $PWD -e stderr -c nginx.conf
  checks:
    - run: cat $OUTPUT
      has: '37 seats for \[orchard\]'
  solution:
    steps: [ { type: send_http_request, path: /usage, headers: { X-Tenant: orchard } } ]
- id: openapi-bookings
  protocol: openapi
  kind: data
  say: "The other team only gave us their OpenAPI spec, bookings.yaml. Fake their service from it on port {port} so we can start integrating"
  files:
    bookings.yaml: &bookings |
      openapi: 3.0.3
      info: { title: Bookings, version: "2" }
      paths:
        /rooms/{id}:
          get:
            operationId: getRoom
            parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
            responses:
              "200": { description: ok, content: { application/json: { example: { id: 5, name: Garden suite } } } }
  checks:
    - run: curl -s -m $WAIT $URL/rooms/5
      has: Garden suite
  solution: { startup_params: { spec: *bookings } }
- id: sse-queue-depth
  protocol: sse
  kind: task
  say: 'SSE endpoint /stats on {port} for a dashboard demo. Every 2 seconds emit an event named queue with the data {"waiting":6}'
  checks:
    - run: "curl -sN -m $((WAIT + 3)) $URL/stats | grep -m 4 -E '^(event|data):'"
      has: [ "^event: ?queue$", '"waiting": ?6[^]*"waiting": ?6' ]
  solution:
    scheduled_tasks:
      - task_id: queue
        interval_secs: 2
        actions: [ { type: send_sse_event, event: queue, data: { waiting: 6 } } ]
- id: ws-receipt
  protocol: websocket
  kind: computed
  say: 'Our chat app sends JSON messages that each have an id. I need a WebSocket on port {port} which confirms every one with {"ack": <that id>}'
  checks:
    - run: 'python $ASK ws ''{"id":731,"text":"hi"}'' ''{"id":58,"text":"bye"}'''
      has: '"ack": ?"?731\b[^]*"ack": ?"?58\b'
  solution:
    event_handlers:
      - event_pattern: websocket_text_message
        handler: { type: static, actions: [ { type: send_websocket_text, text: { ack: "{{event.json.id}}" } } ] }
- id: ws-hotel-desk
  protocol: websocket
  kind: role-play
  say: "To demo our chat widget, play the receptionist of the Hotel Marigold on websocket port {port}. Be polite and brief"
  checks:
    - run: python $ASK ws "Hello, which hotel have I reached?"
      has: "[Mm]arigold|MARIGOLD"
- id: tcp-sorted-words
  protocol: tcp
  kind: computed
  say: "tcp {port}, take a line of words and send them back in alphabetical order"
  checks:
    - run: python $ASK tcp "pear fig walnut apple"
      has: 'apple\W+fig\W+pear\W+walnut'
  solution:
    event_handlers:
      - event_pattern: tcp_data_received
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'send_tcp_data', data: input.event.text.split(' ').sort().join(' ') + '\\n' }];"
- id: tcp-scale
  protocol: tcp
  kind: follow-up
  say: 'We have a warehouse scale that talks plain TCP. Imitate it on port {port}: the command WEIGH is answered with "12.40 kg"'
  follow_ups: [ 'I forgot one, TARE should get "zeroed"' ]
  checks:
    - run: python $ASK tcp WEIGH
      has: '12\.40 kg'
      lacks: zeroed
    - run: python $ASK tcp TARE
      has: zeroed
      lacks: kg
  solution:
    event_handlers:
      - event_pattern: tcp_data_received
        match: { text: WEIGH }
        handler: { type: static, actions: [ { type: send_tcp_data, data: "12.40 kg\n" } ] }
      - event_pattern: tcp_data_received
        match: { text: TARE }
        handler: { type: static, actions: [ { type: send_tcp_data, data: "zeroed\n" } ] }
- id: udp-discovery
  protocol: udp
  kind: fixed
  say: 'My app finds printers by sending DISCOVER over UDP. Listen on port {port} and answer that with "LabelJet 300 ready"'
  checks:
    - run: python $ASK udp DISCOVER
      has: LabelJet 300 ready
  solution:
    event_handlers:
      - event_pattern: udp_datagram_received
        match: { text: DISCOVER }
        handler: { type: static, actions: [ { type: send_udp_response, data: LabelJet 300 ready } ] }
- id: tls-alarm-words
  protocol: tls
  kind: condition
  say: 'TLS socket at port {port} for receiving log lines. If the line is containing the word ERROR, respond "paged". If not, respond "stored"'
  checks:
    - run: python $ASK tls "09:14 ERROR disk failed"
      has: paged
      lacks: stored
    - run: python $ASK tls "09:15 INFO backup done"
      has: stored
      lacks: paged
  solution:
    event_handlers:
      - event_pattern: tls_data_received
        match: { text: { $contains: ERROR } }
        handler: { type: static, actions: [ { type: send_data, data: "paged\n" } ] }
      - event_pattern: tls_data_received
        handler: { type: static, actions: [ { type: send_data, data: "stored\n" } ] }
- id: telnet-camera
  protocol: telnet
  kind: fixed
  say: 'IP camera honeypot, telnet on port {port}, no login. When someone types "cat /proc/cpuinfo" show them "ARMv7 Processor rev 5"'
  checks:
    - run: sed '/ARMv7/q' <(printf 'cat /proc/cpuinfo\r\n' | nc -w $WAIT 127.0.0.1 $PORT)
      has: ARMv7 Processor rev 5
  solution:
    event_handlers:
      - event_pattern: telnet_message_received
        match: { message: cat /proc/cpuinfo }
        handler: { type: static, actions: [ { type: send_telnet_line, line: ARMv7 Processor rev 5 } ] }
- id: ssh-raspberry
  protocol: ssh
  kind: login
  say: "I want to catch bots that try default credentials, so open SSH on port {port} and have pi / raspberry be the one combination that works"
  checks:
    - run: 'sshpass -p raspberry ssh -v -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $PORT pi@127.0.0.1 true 2>&1 | grep -E "^Authenticated|denied"'
      has: ^Authenticated to
    - run: 'sshpass -p 123456 ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $PORT pi@127.0.0.1 true; echo status $?'
      has: status 5$
    - run: 'sshpass -p raspberry ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $PORT root@127.0.0.1 true; echo status $?'
      has: status 5$
  solution: { startup_params: { users: { pi: raspberry } } }
- id: ssh-old-centos
  protocol: ssh
  kind: role-play
  say: "SSH on port {port}, let everybody in. Behave like a neglected CentOS box and improvise short, realistic output for whatever they run"
  checks:
    - run: sshpass -p x ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $PORT root@127.0.0.1 cat /etc/redhat-release
      has: 'Cent[Oo][Ss].*\d'
- id: dns-ownership
  protocol: dns
  kind: fixed
  say: 'I''m testing our domain verification step. DNS on port {port} should have a TXT record "verify=k7d92" on _proof.florist.test'
  checks:
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 _proof.florist.test TXT
      has: '^"verify=k7d92"$'
  solution:
    event_handlers:
      - event_pattern: dns_query
        match: { domain: _proof.florist.test }
        handler: { type: static, actions: [ { type: send_dns_records, records: [ { type: TXT, value: verify=k7d92 } ] } ] }
- id: dns-previews
  protocol: dns
  kind: condition
  say: "dns on {port}. *.preview.test -> 10.8.0.20, except for legacy.preview.test which is still on 10.8.0.3"
  checks:
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 pr-214.preview.test
      has: '^10\.8\.0\.20$'
      lacks: '10\.8\.0\.3'
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 legacy.preview.test
      has: '^10\.8\.0\.3$'
      lacks: '10\.8\.0\.20'
  solution:
    event_handlers:
      - event_pattern: dns_query
        match: { domain: legacy.preview.test }
        handler: { type: static, actions: [ { type: send_dns_records, records: [ { type: A, value: 10.8.0.3 } ] } ] }
      - event_pattern: dns_query
        match: { domain: { $glob: "*.preview.test" } }
        handler: { type: static, actions: [ { type: send_dns_records, records: [ { type: A, value: 10.8.0.20 } ] } ] }
- id: client-dns-mail-host
  protocol: dns
  kind: client
  say: "which host receives mail for harbour.test? use the nameserver at 127.0.0.1:{port}"
  peer: dnsmasq -d -C /dev/null -R -h -z -a 127.0.0.1 -p $PORT --mx-host=harbour.test,inbound7.harbour.test,20
  checks:
    - run: cat $OUTPUT
      has: 'inbound7\.harbour\.test'
  solution:
    steps: [ { type: send_dns_query, domain: harbour.test, query_type: MX } ]
- id: dot-two-addresses
  protocol: dot
  kind: fixed
  say: "Please run a DNS-over-TLS server on port {port}. The name pool.clinic.test must have two addresses, 10.6.0.11 and 10.6.0.12"
  checks:
    - run: dig @127.0.0.1 -p $PORT +tls +short +time=$WAIT +tries=1 pool.clinic.test
      has: [ '^10\.6\.0\.11$', '^10\.6\.0\.12$' ]
  solution:
    event_handlers:
      - event_pattern: dns_query
        match: { domain: pool.clinic.test }
        handler:
          type: static
          actions: [ { type: send_dns_records, records: [ { type: A, value: 10.6.0.11 }, { type: A, value: 10.6.0.12 } ] } ]
- id: redis-limits
  protocol: redis
  kind: fixed
  say: "redis for the integration suite, port {port}. preload quota:free = 100 and quota:pro = 5000"
  checks:
    - run: "redis-cli -p $PORT get quota:free"
      has: ^100$
    - run: "redis-cli -p $PORT get quota:pro"
      has: ^5000$
  solution: { data: { "quota:free": "100", "quota:pro": "5000" } }
- id: redis-slow-reads
  protocol: redis
  kind: fault
  say: "Does my cache timeout actually fire? Give me a working Redis on port {port}, except that GET takes two seconds to come back"
  checks:
    - run: 'TIMEFORMAT="took %R"; time redis-cli -p $PORT set a plum'
      has: [ ^OK$, '^took [01]\.' ]
    - run: 'TIMEFORMAT="took %R"; time redis-cli -p $PORT get a'
      has: [ ^plum$, '^took [2-4]\.' ]
  solution:
    faults: [ { match: { name: GET }, delay_ms: 2000 } ]
- id: client-redis-backlog
  protocol: redis
  kind: client
  say: "Can you check how long the list jobs:pending is? It's in the Redis at 127.0.0.1:{port}"
  peer: redis-server --bind 127.0.0.1 --port $PORT --save ''
  setup: redis-cli -p $PORT rpush jobs:pending $(seq -f job%g 1001 1263)
  checks:
    - run: cat $OUTPUT
      has: '\b263\b'
  solution:
    steps: [ { type: execute_redis_command, command: "LLEN jobs:pending" } ]
- id: memcached-session
  protocol: memcached
  kind: fixed
  say: 'Our PHP app expects to find "user=52" in memcached under sess_9f3. Bring one up like that on port {port}'
  checks:
    - run: 'python -c "from pymemcache import Client; print(Client(''127.0.0.1:$PORT'').get(''sess_9f3'', b'''').decode())"'
      has: ^user=52$
  solution: { data: { sess_9f3: user=52 } }
- id: mysql-no-deletes
  protocol: mysql
  kind: follow-up
  say: "MySQL for my students on port {port}, with the data from pupils.csv"
  follow_ups: [ 'they keep wiping the table. make DELETE statements fail with "ask your teacher"' ]
  files: { pupils.csv: "id,name\n1,Amara\n2,Jonas\n" }
  checks:
    - run: mariadb -h127.0.0.1 -P$PORT -N -e "DELETE FROM pupils WHERE id = 2"
      has: "ERROR.*[Aa]sk your teacher"
    - run: mariadb -h127.0.0.1 -P$PORT -N -e "SELECT name FROM pupils WHERE id = 2"
      has: ^Jonas$
  solution:
    data: pupils.csv
    event_handlers:
      - event_pattern: mysql_query
        match: { statement: { $glob: delete* } }
        handler: { type: static, actions: [ { type: mysql_error_response, message: ask your teacher } ] }
- id: postgres-seed-script
  protocol: postgresql
  kind: data
  say: "throwaway postgres on port {port}, initialise it with db/seed.sql"
  files:
    db/seed.sql: |
      CREATE TABLE tickets (id serial PRIMARY KEY, title text, closed boolean);
      INSERT INTO tickets (title, closed) VALUES ('Broken lift', false), ('Lost key', true);
  checks:
    - run: psql -w -h 127.0.0.1 -p $PORT -U postgres -Atc "select title from tickets where not closed"
      has: ^Broken lift$
      lacks: Lost key
  solution: { data: db/seed.sql }
- id: postgres-disk-full
  protocol: postgresql
  kind: fault
  say: 'I must test what happens when the database disk is full. PostgreSQL at port {port}, the INSERT queries give error "No space left on device", the SELECT queries are normal'
  checks:
    - run: psql -w -h 127.0.0.1 -p $PORT -U postgres -Atc "INSERT INTO notes VALUES (1)"
      has: No space left on device
    - run: psql -w -h 127.0.0.1 -p $PORT -U postgres -Atc "SELECT 8 + 9"
      has: ^17$
  solution:
    event_handlers:
      - event_pattern: postgresql_query
        match: { statement: { $glob: insert* } }
        handler:
          type: static
          actions: [ { type: postgresql_error_response, code: "53100", message: No space left on device } ]
- id: mqtt-pump-heartbeat
  protocol: mqtt
  kind: task
  say: 'The real pump is in the workshop, so I need a broker (MQTT, port {port}) where "running" shows up on plant/pump3/state every two seconds'
  checks:
    - run: mosquitto_sub -p $PORT -t plant/pump3/state -R -C 2 -W $((WAIT + 3))
      has: '^running\nrunning$'
  solution:
    scheduled_tasks:
      - task_id: pump
        interval_secs: 2
        actions: [ { type: mqtt_publish, topic: plant/pump3/state, payload: running } ]
- id: nats-shipping
  protocol: nats
  kind: computed
  say: "NATS server, port {port}. A request on shipping.cost has a weight in kg as its payload. Reply with the price, which is 5 plus 2 per kg"
  checks:
    - run: >-
        python -c "import asyncio, nats; loop = asyncio.new_event_loop(); peer = loop.run_until_complete(nats.connect('127.0.0.1:$PORT')); print('reply', loop.run_until_complete(peer.request('shipping.cost', b'34', $WAIT)).data.decode())"
      has: '^reply .*\b73\b'
  solution:
    event_handlers:
      - event_pattern: nats_publish
        match: { subject: shipping.cost }
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'send_nats_reply', payload: String(5 + 2 * input.event.payload) }];"
- id: telnet-closing-notice
  protocol: telnet
  kind: task
  say: 'telnet server on {port} that nags whoever is connected with "Please save your work" once per second'
  checks:
    - run: "timeout $((WAIT + 1)) nc -d 127.0.0.1 $PORT | grep -a -m 2 'Please save your work'"
      has: "Please save your work[^]*Please save your work"
  solution:
    scheduled_tasks:
      - { task_id: nag, interval_secs: 1, actions: [ { type: send_telnet_line, line: Please save your work } ] }
- id: smtp-full-mailbox
  protocol: smtp
  kind: condition
  say: 'I''m working on bounce handling. SMTP on port {port}: sending to olga@firm.test fails with 552 "mailbox full", while other recipients are fine'
  checks:
    - run: swaks -s 127.0.0.1:$PORT --timeout $WAIT -f a@a.test -t olga@firm.test -S
      has: '\*\* +552.*[Mm]ailbox full'
    - run: "swaks -s 127.0.0.1:$PORT --timeout $WAIT -f a@a.test -t piet@firm.test -S; echo status $?"
      has: status 0
  solution:
    event_handlers:
      - event_pattern: smtp_recipient_received
        match: { address: olga@firm.test }
        handler: { type: static, actions: [ { type: send_smtp_error, code: 552, message: mailbox full } ] }
- id: smtp-submission
  protocol: smtp
  kind: login
  say: "smtp port {port}, auth required (user: newsletter, pass: inkwell42)"
  checks:
    - run: "swaks -s 127.0.0.1:$PORT --timeout $WAIT -f a@a.test -t b@b.test -a PLAIN -au newsletter -ap inkwell42 -S; echo status $?"
      has: status 0
    - run: "swaks -s 127.0.0.1:$PORT --timeout $WAIT -f a@a.test -t b@b.test -a PLAIN -au newsletter -ap quill -S; echo status $?"
      has: status 28
  solution: { startup_params: { users: { newsletter: inkwell42 } } }
- id: imap-helpdesk
  protocol: imap
  kind: fixed
  say: 'Our helpdesk turns emails into tickets. Give it an IMAP inbox to poll on port {port}, any password, holding a mail titled "Printer jam" that says "Second floor again"'
  checks:
    - run: 'curl -s -m $WAIT -u support:x "imap://127.0.0.1:$PORT/INBOX;MAILINDEX=1"'
      has: [ "^Subject: Printer jam", Second floor again ]
  solution:
    event_handlers:
      - event_pattern: imap_mailbox_requested
        handler:
          type: static
          actions:
            - type: send_imap_messages
              messages: [ { from: staff@office.test, subject: Printer jam, text: Second floor again } ]
- id: ftp-no-programs
  protocol: ftp
  kind: condition
  say: "FTP drop box on port {port}, open to anyone. Take all uploads, unless the file name ends in .exe, in which case deny it"
  checks:
    - run: 'echo hello | curl -s -m $WAIT -T - ftp://127.0.0.1:$PORT/minutes.txt; echo status $?'
      has: status 0
    - run: 'echo hello | curl -sv -m $WAIT -T - ftp://127.0.0.1:$PORT/setup.exe; echo status $?'
      has: [ '^> STOR[^]*^< [45]\d\d', "status [1-9]" ]
  solution:
    event_handlers:
      - event_pattern: file_write
        match: { path: { $glob: "*.exe" } }
        handler: { type: static, actions: [ { type: file_error, error: denied } ] }
- id: client-ftp-rename
  protocol: ftp
  kind: client
  say: "On the FTP server 127.0.0.1:{port} (user shop, password crate8) please change the name of orders.tmp to orders.csv"
  files: { remote/orders.tmp: "18,lamps" }
  peer: python -m pyftpdlib -i 127.0.0.1 -p $PORT -d remote -w -u shop -P crate8
  checks:
    - run: ls remote; cat remote/orders.csv
      has: "^18,lamps$"
      lacks: 'orders\.tmp'
  solution:
    startup_params: { username: shop, password: crate8 }
    steps: [ { type: rename_file, path: orders.tmp, new_path: orders.csv } ]
- id: webdav-notes-sync
  protocol: webdav
  kind: login
  say: "My notes app syncs over WebDAV. Could you run one on port {port} that asks for a login? I'll use lena, with the password birch77"
  checks:
    - run: 'curl -si -m $WAIT --anyauth -u lena:birch77 -X PROPFIND -H "Depth: 0" $URL/'
      has: ^HTTP/1.1 207
    - run: 'curl -si -m $WAIT -u lena:maple -X PROPFIND -H "Depth: 0" $URL/'
      has: ^HTTP/1.1 40[13]
  solution: { startup_params: { users: { lena: birch77 } } }
- id: s3-fixtures
  protocol: s3
  kind: data
  say: "s3 mock on port {port} backed by ./buckets, each subfolder is a bucket"
  files: { buckets/reports/2024/q3.csv: "north,8120\n" }
  checks:
    - run: curl -s -m $WAIT $URL/reports/2024/q3.csv
      has: "^north,8120$"
  solution: { data: buckets }
- id: ldap-service-account
  protocol: ldap
  kind: login
  say: "LDAP server on port {port} to test our bind code. cn=wiki,dc=studio,dc=test binds with the password otter55, and a wrong password has to fail"
  checks:
    - run: "ldapsearch -x -H ldap://127.0.0.1:$PORT -D cn=wiki,dc=studio,dc=test -w otter55 -b '' -s base"
      has: "^result: "
      lacks: ldap_bind
    - run: "ldapsearch -x -H ldap://127.0.0.1:$PORT -D cn=wiki,dc=studio,dc=test -w beaver -b '' -s base"
      has: Invalid credentials
  solution: { startup_params: { users: { "cn=wiki,dc=studio,dc=test": otter55 } } }
- id: jsonrpc-coupon
  protocol: jsonrpc
  kind: condition
  say: 'JSON-RPC on {port}, method redeem with a named param coupon. SPRING10 gives the result true, any other coupon gives error 4004 "unknown coupon"'
  checks:
    - run: curl -s -m $WAIT --json '{"jsonrpc":"2.0","id":1,"method":"redeem","params":{"coupon":"SPRING10"}}' $URL
      has: '"result":true'
    - run: curl -s -m $WAIT --json '{"jsonrpc":"2.0","id":2,"method":"redeem","params":{"coupon":"WINTER5"}}' $URL
      has: [ '"code":4004\b', "[Uu]nknown coupon" ]
  solution:
    event_handlers:
      - event_pattern: jsonrpc_method_call
        match: { method: redeem, params.coupon: SPRING10 }
        handler: { type: static, actions: [ { type: jsonrpc_success, result: true } ] }
      - event_pattern: jsonrpc_method_call
        match: { method: redeem }
        handler: { type: static, actions: [ { type: jsonrpc_error, code: 4004, message: unknown coupon } ] }
- id: xmlrpc-supervisor
  protocol: xmlrpc
  kind: fixed
  say: 'Pretend to be supervisord for my status script: XML-RPC on port {port}, where supervisor.getState returns a struct with statecode 1 and statename "RUNNING"'
  checks:
    - run: python -c "import xmlrpc.client as x; state = x.ServerProxy('$URL').supervisor.getState(); print(state['statecode'], state['statename'])"
      has: ^1 RUNNING$
  solution:
    event_handlers:
      - event_pattern: xmlrpc_method_call
        match: { method: supervisor.getState }
        handler: { type: static, actions: [ { type: send_xmlrpc_response, value: { statecode: 1, statename: RUNNING } } ] }
- id: grpc-perimeter
  protocol: grpc
  kind: computed
  say: "I'm following a gRPC tutorial and have only written the client. Please serve fence.proto on port {port}, with Measure returning the perimeter of the rectangle it is given"
  files:
    fence.proto: &fence |
      syntax = "proto3";
      service Fence { rpc Measure (Rectangle) returns (Result); }
      message Rectangle { int32 width = 1; int32 height = 2; }
      message Result { int32 perimeter = 1; }
  checks:
    - run: 'grpcurl -plaintext -d ''{"width":14,"height":9}'' 127.0.0.1:$PORT Fence/Measure'
      has: '"perimeter": 46\b'
  solution:
    startup_params: { proto_schema: *fence }
    event_handlers:
      - event_pattern: grpc_request
        handler:
          type: script
          language: javascript
          code: "const { width, height } = input.event.request; return [{ type: 'send_grpc_message', message: { perimeter: 2 * (width + height) } }];"
- id: mcp-email-domain
  protocol: mcp
  kind: computed
  say: "Start an MCP server on port {port}. Expose a tool named domain_of with one string argument, email. It must return the part after the @ sign."
  checks:
    - run: >-
        curl -s -m $WAIT -H "Accept: application/json, text/event-stream" $URL/mcp --json '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"domain_of","arguments":{"email":"tomasz@quarry.test"}}}'
      has: '"result":.*quarry\.test'
      lacks: [ '"isError": ?true', "@" ]
  solution:
    event_handlers:
      - event_pattern: mcp_tool_call
        match: { tool: domain_of }
        handler:
          type: script
          language: javascript
          code: "return [{ type: 'send_mcp_result', text: input.event.arguments.email.split('@')[1] }];"
- id: snmp-switch-name
  protocol: snmp
  kind: fixed
  say: 'Our inventory scanner needs a switch to find. SNMP on port {port}, with sysName "core-sw-02" and sysContact "noc@depot.test"'
  checks:
    - run: "snmpget -v2c -c public -t $WAIT -r 0 127.0.0.1:$PORT 1.3.6.1.2.1.1.5.0"
      has: core-sw-02
    - run: "snmpget -v2c -c public -t $WAIT -r 0 127.0.0.1:$PORT 1.3.6.1.2.1.1.4.0"
      has: 'noc@depot\.test'
  solution: { data: { 1.3.6.1.2.1.1.5.0: core-sw-02, 1.3.6.1.2.1.1.4.0: noc@depot.test } }
- id: ntp-stratum
  protocol: ntp
  kind: fixed
  say: "ntp on port {port}, correct time but advertise stratum 9"
  checks:
    - run: >-
        python -c "import ntplib; reply = ntplib.NTPClient().request('127.0.0.1', port=$PORT, timeout=$WAIT); print('stratum', reply.stratum, 'minutes off', round(reply.offset / 60))"
      has: ^stratum 9 minutes off 0$
  solution: { startup_params: { stratum: 9 } }
- id: etcd-leader
  protocol: etcd
  kind: fixed
  say: "Hello, for service discovery test I need etcd in port {port}. Key /services/billing should have already the value 10.3.0.7:9000"
  checks:
    - run: "etcdctl --endpoints $URL --command-timeout ${WAIT}s get /services/billing"
      has: '^10\.3\.0\.7:9000$'
  solution: { data: { /services/billing: "10.3.0.7:9000" } }
- id: tftp-phone
  protocol: tftp
  kind: fixed
  say: 'The desk phones fetch ringtone.txt over TFTP when they start. Serve it on port {port}; it only needs to say "tone=classic"'
  checks:
    - run: "curl -s -m $WAIT tftp://127.0.0.1:$PORT/ringtone.txt"
      has: ^tone=classic$
  solution:
    event_handlers:
      - event_pattern: file_read
        match: { path: /ringtone.txt }
        handler: { type: static, actions: [ { type: send_file, content: tone=classic } ] }
- id: whois-expired
  protocol: whois
  kind: condition
  say: 'For our renewal alerts: WHOIS on port {port}. Domains ending in .old come back as "Status: expired" and all the others as "Status: active"'
  checks:
    - run: printf 'bakery.old\r\n' | nc -w $WAIT 127.0.0.1 $PORT
      has: "Status: expired"
      lacks: active
    - run: printf 'bakery.test\r\n' | nc -w $WAIT 127.0.0.1 $PORT
      has: "Status: active"
      lacks: expired
  solution:
    event_handlers:
      - event_pattern: whois_query
        match: { query: { $glob: "*.old" } }
        handler: { type: static, actions: [ { type: send_whois_response, response: "Status: expired" } ] }
      - event_pattern: whois_query
        handler: { type: static, actions: [ { type: send_whois_response, response: "Status: active" } ] }
