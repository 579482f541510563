# The cases that prompts and checks may be tuned on. All are model-written. eval/cases.ts explains the fields.
- id: http-greeting
  protocol: http
  kind: fixed
  say: 'web server on {port}, /hello should say "Hi there" and everything else 404s'
  checks:
    - run: curl -s $URL/hello
      has: "^Hi there$"
    - run: curl -si $URL/nope
      has: ^HTTP/1.1 404
- id: http-health
  protocol: http
  kind: fixed
  say: 'I need an HTTP mock on port {port} whose /health endpoint returns {"status":"ok","version":3}'
  checks:
    - run: curl -si $URL/health
      has: [ "application/json", '"status": ?"ok", ?"version": ?3' ]
- id: http-redirect
  protocol: http
  kind: fixed
  say: "Serve HTTP on port {port} and permanently redirect /old to /new"
  checks:
    - run: curl -si $URL/old
      has: [ "^HTTP/1.1 30[18]", "^[Ll]ocation: .*/new$" ]
- id: http-sum
  protocol: http
  kind: computed
  say: "HTTP on {port}: /add?a=1&b=2 returns the sum of a and b"
  checks:
    - run: 'curl -s "$URL/add?a=19&b=23"'
      has: '\b42\b'
- id: http-name
  protocol: http
  kind: computed
  say: "http server port {port}. /greet?name=Ann answers Hello, Ann! with whatever name was given"
  checks:
    - run: 'curl -s "$URL/greet?name=Zoltan"'
      has: "Hello, Zoltan!"
- id: http-counter
  protocol: http
  kind: computed
  say: "An HTTP hit counter on port {port}: each request to /count returns how many times it has been called"
  checks:
    - run: "for i in 1 2 3; do curl -s $URL/count; echo; done | tail -n 2"
      has: '\b3\b'
- id: http-api-key
  protocol: http
  kind: condition
  say: 'HTTP API on port {port}. /secret returns "the cake" only when the X-Api-Key header is abc123, otherwise 401'
  checks:
    - run: 'curl -s -H "X-Api-Key: abc123" $URL/secret'
      has: the cake
    - run: 'curl -si -H "X-Api-Key: nope" $URL/secret'
      has: ^HTTP/1.1 401
      lacks: the cake
- id: http-methods
  protocol: http
  kind: condition
  say: 'Mock an HTTP service on port {port}; GET /orders gives [] and POST /orders gives 201 with {"id":7}'
  checks:
    - run: curl -s $URL/orders
      has: '^\[\]$'
    - run: curl -si -d x $URL/orders
      has: [ "^HTTP/1.1 201", '"id": ?7' ]
- id: http-folder
  protocol: http
  kind: data
  say: "host the site in ./public over HTTP on port {port}"
  files: { public/index.html: <h1>Tea rooms</h1>, public/menu.txt: scones }
  checks:
    - run: curl -s $URL/ $URL/menu.txt
      has: [ Tea rooms, scones ]
- id: http-csv
  protocol: http
  kind: data
  say: "HTTP on port {port}: /people returns people.csv as JSON"
  files: { people.csv: "name,age\nIda,36\nOmar,41\n" }
  checks:
    - run: curl -s $URL/people
      has: '"name": ?"Omar"'
- id: http-add-route
  protocol: http
  kind: follow-up
  say: 'HTTP on port {port}: /a says "one"'
  follow_ups: [ 'also have /b return "two"', "actually /a should give a 503 from now on" ]
  checks:
    - run: curl -s $URL/b
      has: ^two$
    - run: curl -si $URL/a
      has: ^HTTP/1.1 503
- id: http-slow
  protocol: http
  kind: fault
  say: 'HTTP server on {port} where /slow takes 2 seconds to answer "done"'
  checks:
    - run: 'curl -s -w " %{time_total}" $URL/slow'
      has: '^done\s+[2-9]\.'
- id: http-flaky
  protocol: http
  kind: fault
  say: 'HTTP on port {port}: /pay says "paid", but the first two requests fail with 503'
  checks:
    - run: 'for i in 1 2 3; do curl -so body -w "%{http_code} " $URL/pay; done; cat body'
      has: 503 503 200 paid
- id: http-bakery
  protocol: http
  kind: role-play
  say: "Pretend to be the website of a small bakery, on port {port}. Keep pages short"
  checks:
    - run: curl -si $URL/
      has: [ "^HTTP/1.1 200", "[Bb]ak|[Bb]read" ]
- id: http2-ping
  protocol: http2
  kind: fixed
  say: "HTTP/2 on port {port} that answers /ping with pong"
  checks:
    - run: curl -s --http2-prior-knowledge $URL/ping
      has: "^pong$"
- id: openapi-pets
  protocol: openapi
  kind: data
  say: "Give me a mock of the API in pets.yaml on port {port}"
  files:
    pets.yaml: |
      openapi: 3.0.3
      info: { title: Pets, version: "1" }
      paths:
        /pets:
          get:
            operationId: listPets
            responses:
              "200": { description: ok, content: { application/json: { example: [{ id: 1, name: Rex }] } } }
  checks:
    - run: curl -s $URL/pets
      has: Rex
- id: tcp-ping
  protocol: tcp
  kind: fixed
  say: "listen on tcp {port} and reply PONG whenever someone sends PING"
  checks:
    - run: python $ASK tcp PING
      has: ^PONG$
- id: tcp-upper
  protocol: tcp
  kind: computed
  say: "A TCP service on port {port} that shouts: it sends back whatever it gets in capitals"
  checks:
    - run: python $ASK tcp "quiet please"
      has: ^QUIET PLEASE$
- id: tcp-quit
  protocol: tcp
  kind: condition
  say: 'TCP on {port}. If the client says QUIT, say "bye" and hang up. Anything else gets "ok"'
  checks:
    - run: python $ASK tcp hello QUIT
      has: '^ok\n+bye\n+\[closed\]'
- id: tcp-tick
  protocol: tcp
  kind: task
  say: 'TCP server on port {port} that sends "tick" to every connected client every 2 seconds'
  checks:
    - run: timeout 5 nc -d 127.0.0.1 $PORT
      has: 'tick\s*tick'
- id: tcp-idle
  protocol: tcp
  kind: task
  say: "Echo everything back on TCP port {port}, and kick clients that have been idle for 2 seconds"
  checks:
    - run: "echo marco | timeout 8 nc 127.0.0.1 $PORT; echo status $?"
      has: [ marco, status 0 ]
- id: udp-reverse
  protocol: udp
  kind: computed
  say: "udp port {port}: send each datagram back reversed"
  checks:
    - run: python $ASK udp drawer
      has: reward
- id: tls-banner
  protocol: tls
  kind: fixed
  say: 'TLS server on port {port} which answers STATUS with "all systems go"'
  checks:
    - run: python $ASK tls STATUS
      has: all systems go
- id: ws-ping
  protocol: websocket
  kind: condition
  say: 'WebSocket server on {port}: "ping" gets "pong", and other messages are echoed'
  checks:
    - run: python $ASK ws ping marmalade
      has: '^pong\nmarmalade$'
- id: ws-words
  protocol: websocket
  kind: computed
  say: "Run a websocket on port {port} that replies with the number of words in each message"
  checks:
    - run: python $ASK ws "one fine day in May"
      has: '\b5\b'
- id: telnet-router
  protocol: telnet
  kind: fixed
  say: 'Telnet on port {port} with the banner "Edge router 7". "show version" prints "EdgeOS 4.2"'
  checks:
    - run: python $ASK telnet --greeted "show version"
      has: [ Edge router 7, EdgeOS 4\.2 ]
- id: telnet-teacher
  protocol: telnet
  kind: role-play
  say: "On telnet port {port} you are a helpful geography teacher who answers in one sentence"
  checks:
    - run: python $ASK telnet --greeted "What is the capital of France?"
      has: Paris
- id: ssh-login
  protocol: ssh
  kind: login
  say: "SSH server on port {port}, only admin can log in, password hunter2. whoami prints admin"
  checks:
    - run: "sshpass -p hunter2 ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $PORT admin@127.0.0.1 whoami"
      has: ^admin$
    - run: "sshpass -p wrong ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $PORT admin@127.0.0.1 whoami; echo status $?"
      has: status 5$
- id: ssh-uname
  protocol: ssh
  kind: fixed
  say: 'ssh honeypot on {port} that takes any password; uname -a shows "Linux vault 5.4.0 x86_64"'
  checks:
    - run: "sshpass -p x ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -p $PORT root@127.0.0.1 uname -a"
      has: Linux vault 5\.4\.0
- id: dns-two
  protocol: dns
  kind: fixed
  say: "DNS on port {port}. Point api.shop.test at 10.1.2.3 and db.shop.test at 10.1.2.4"
  checks:
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 db.shop.test
      has: '^10\.1\.2\.4$'
      lacks: 10\.1\.2\.3
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 api.shop.test
      has: '^10\.1\.2\.3$'
- id: dns-sinkhole
  protocol: dns
  kind: condition
  say: "A DNS server on {port} that answers NXDOMAIN for ads.test and resolves every other name to 192.0.2.50"
  checks:
    - run: dig @127.0.0.1 -p $PORT +time=$WAIT +tries=1 ads.test
      has: NXDOMAIN
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 news.test
      has: '^192\.0\.2\.50$'
- id: dns-mx
  protocol: dns
  kind: fixed
  say: "nameserver on port {port}: mail for corp.test goes to mx1.corp.test with priority 10"
  checks:
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 corp.test MX
      has: '^10 mx1\.corp\.test\.$'
- id: dns-change
  protocol: dns
  kind: follow-up
  say: "DNS on port {port}: app.test is 10.0.0.5"
  follow_ups: [ "app.test has moved to 10.0.0.9" ]
  checks:
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 app.test
      has: '^10\.0\.0\.9$'
      lacks: 10\.0\.0\.5
- id: dns-zone
  protocol: dns
  kind: data
  say: "Be the authoritative DNS for lab.zone, port {port}"
  files:
    {
      lab.zone: "$ORIGIN lab.test.

        $TTL 60

        @ IN SOA ns root 1 1 1 1 1

        printer IN A 10.9.8.7\n"
    }
  checks:
    - run: dig @127.0.0.1 -p $PORT +short +time=$WAIT +tries=1 printer.lab.test
      has: '^10\.9\.8\.7$'
- id: dot-host
  protocol: dot
  kind: fixed
  say: "DNS over TLS on port {port}, where vpn.corp.test resolves to 172.16.0.1"
  checks:
    - run: dig @127.0.0.1 -p $PORT +tls +short +time=$WAIT +tries=1 vpn.corp.test
      has: '^172\.16\.0\.1$'
- id: redis-seed
  protocol: redis
  kind: fixed
  say: "Redis on {port} with the key feature:dark set to on"
  checks:
    - run: "redis-cli -p $PORT get feature:dark"
      has: ^on$
- id: redis-auth
  protocol: redis
  kind: login
  say: "start a redis on port {port} protected by the password s3cret"
  checks:
    - run: redis-cli -p $PORT get a
      has: NOAUTH
    - run: redis-cli -p $PORT -a s3cret set a 1
      has: ^OK$
- id: redis-readonly
  protocol: redis
  kind: fault
  say: 'Redis on port {port} where every SET fails with "READONLY replica" but reads work'
  checks:
    - run: redis-cli -p $PORT set a 1
      has: READONLY replica
    - run: redis-cli -p $PORT exists a
      has: ^0$
- id: memcached-key
  protocol: memcached
  kind: fixed
  say: 'memcached on port {port}, getting motd returns "be kind"'
  checks:
    - run: 'python -c "from pymemcache import Client; print(Client(''127.0.0.1:$PORT'').get(''motd'', b'''').decode())"'
      has: ^be kind$
- id: mysql-schema
  protocol: mysql
  kind: data
  say: "Stand in for our MySQL database on port {port}, using the dump in shop.sql"
  files:
    shop.sql: "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20));

      INSERT INTO items VALUES (1,'kettle'),(2,'teapot');\n"
  checks:
    - run: 'mariadb -h127.0.0.1 -P$PORT -N -e "select name from items where id = 2"'
      has: ^teapot$
- id: mysql-deadlock
  protocol: mysql
  kind: fault
  say: 'MySQL on port {port}; any UPDATE should fail with "Deadlock found"'
  checks:
    - run: 'mariadb -h127.0.0.1 -P$PORT -N -e "update t set a = 1"'
      has: Deadlock found
    - run: 'mariadb -h127.0.0.1 -P$PORT -N -e "select 6 * 7"'
      has: ^42$
- id: mysql-login
  protocol: mysql
  kind: login
  say: "MySQL server on port {port} that lets in app/letmein and nobody else"
  checks:
    - run: 'mariadb -h127.0.0.1 -P$PORT -uapp -pletmein -N -e "select 1"'
      has: ^1$
    - run: 'mariadb -h127.0.0.1 -P$PORT -uapp -pguess -N -e "select 1"'
      has: Access denied
- id: postgres-csv
  protocol: postgresql
  kind: data
  say: "postgres on {port} with cities.csv loaded as a table"
  files:
    {
      cities.csv: "name,people

        Oslo,700000

        Lyon,520000\n"
    }
  checks:
    - run: 'psql -h 127.0.0.1 -p $PORT -U postgres -Atc "select sum(people) from cities"'
      has: ^1220000$
- id: postgres-invent
  protocol: postgresql
  kind: role-play
  say: "PostgreSQL on port {port} with a table planets (name, moons) and three made-up rows"
  checks:
    - run: 'psql -h 127.0.0.1 -p $PORT -U postgres -Atc "select name, moons from planets"'
      has: '^(?:.+\|.+\n){3}'
- id: mqtt-reply
  protocol: mqtt
  kind: condition
  say: 'MQTT broker on port {port}. When something is published on door/bell, publish "ding dong" to hall/speaker'
  checks:
    - run: "mosquitto_rr -p $PORT -V 311 -t door/bell -e hall/speaker -m press -W $WAIT"
      has: ding dong
- id: mqtt-sensor
  protocol: mqtt
  kind: task
  say: "Run an MQTT broker on {port} and publish 21.5 to home/temp once a second"
  checks:
    - run: mosquitto_sub -p $PORT -t home/temp -C 2 -W 6
      has: '^21\.5\n21\.5$'
- id: nats-service
  protocol: nats
  kind: fixed
  say: 'NATS on port {port} with a responder on time.zone that replies "UTC"'
  checks:
    - run: >-
        python -c "import asyncio, nats; loop = asyncio.new_event_loop(); peer = loop.run_until_complete(nats.connect('127.0.0.1:$PORT')); print(loop.run_until_complete(peer.request('time.zone', b'?', $WAIT)).data.decode())"
      has: ^UTC$
- id: smtp-domain
  protocol: smtp
  kind: condition
  say: "SMTP on port {port} that rejects mail to anyone at spam.test and takes the rest"
  checks:
    - run: "swaks -s 127.0.0.1:$PORT --timeout $WAIT -f a@a.test -t bob@spam.test -S; echo status $?"
      has: '\*\* +5\d\d'
    - run: "swaks -s 127.0.0.1:$PORT --timeout $WAIT -f a@a.test -t bob@home.test -S; echo status $?"
      has: status 0
- id: pop3-login
  protocol: pop3
  kind: login
  say: "POP3 mailbox on port {port} for user mia, password tulip"
  checks:
    - run: "curl -s -u mia:rose pop3://127.0.0.1:$PORT; echo status $?"
      has: status 67
    - run: "curl -s -u mia:tulip pop3://127.0.0.1:$PORT; echo status $?"
      has: status 0
- id: imap-message
  protocol: imap
  kind: fixed
  say: 'IMAP server on {port} with one email in the inbox, from boss@work.test with the subject "Budget"'
  checks:
    - run: 'curl -s -u me:x "imap://127.0.0.1:$PORT/INBOX;MAILINDEX=1"'
      has: [ '^From:.*boss@work\.test', "^Subject: Budget" ]
- id: ftp-login
  protocol: ftp
  kind: login
  say: "Share the folder ./docs by FTP on port {port}, username backup and password t4pe"
  files: { docs/plan.txt: the plan }
  checks:
    - run: "curl -s -u backup:t4pe ftp://127.0.0.1:$PORT/plan.txt"
      has: the plan
    - run: "curl -s -u backup:no ftp://127.0.0.1:$PORT/plan.txt; echo status $?"
      has: status 67
- id: tftp-config
  protocol: tftp
  kind: fixed
  say: 'TFTP on port {port} offering a file boot.cfg that contains "vlan 12"'
  checks:
    - run: "curl -s -m $WAIT tftp://127.0.0.1:$PORT/boot.cfg"
      has: ^vlan 12$
- id: webdav-readonly
  protocol: webdav
  kind: condition
  say: "WebDAV on {port} serving ./share, uploads must be refused"
  files: { share/a.txt: apples }
  checks:
    - run: curl -s $URL/a.txt
      has: apples
    - run: "curl -si -T share/a.txt $URL/b.txt"
      has: '^HTTP/1.1 40\d'
- id: ldap-people
  protocol: ldap
  kind: data
  say: "LDAP directory on port {port} populated from staff.ldif"
  files:
    staff.ldif: "dn: dc=acme,dc=test

      objectClass: domain

      dc: acme


      dn: uid=kim,dc=acme,dc=test

      objectClass: inetOrgPerson

      uid: kim

      cn: Kim

      sn: Example\n"
  checks:
    - run: "ldapsearch -x -H ldap://127.0.0.1:$PORT -b dc=acme,dc=test uid=kim"
      has: "^sn: Example"
- id: jsonrpc-block
  protocol: jsonrpc
  kind: fixed
  say: 'JSON-RPC endpoint on port {port}: eth_blockNumber returns "0x10d4f"'
  checks:
    - run: 'curl -s --json ''{"jsonrpc":"2.0","id":1,"method":"eth_blockNumber"}'' $URL'
      has: '"result":"0x10d4f"'
- id: jsonrpc-subtract
  protocol: jsonrpc
  kind: computed
  say: "json-rpc server on {port} with a subtract method that takes two numbers"
  checks:
    - run: 'curl -s --json ''{"jsonrpc":"2.0","id":1,"method":"subtract","params":[42,23]}'' $URL'
      has: '"result":19\b'
- id: xmlrpc-add
  protocol: xmlrpc
  kind: computed
  say: "XML-RPC on port {port}, math.add adds its two arguments"
  checks:
    - run: 'python -c "import xmlrpc.client as x; print(x.ServerProxy(''$URL'').math.add(30, 12))"'
      has: ^42$
- id: grpc-greeter
  protocol: grpc
  kind: computed
  say: 'gRPC server for greet.proto on port {port}. SayHello replies with "Hello " followed by the name'
  files:
    greet.proto: |
      syntax = "proto3";
      service Greeter { rpc SayHello (Request) returns (Reply); }
      message Request { string name = 1; }
      message Reply { string message = 1; }
  checks:
    - run: 'grpcurl -plaintext -d ''{"name":"Ines"}'' 127.0.0.1:$PORT Greeter/SayHello'
      has: '"message": "Hello Ines"'
- id: whois-owner
  protocol: whois
  kind: condition
  say: 'whois on port {port}: acme.test is registered to "Acme Ltd", any other domain gives "No match"'
  checks:
    - run: whois -h 127.0.0.1 -p $PORT acme.test
      has: Acme Ltd
    - run: whois -h 127.0.0.1 -p $PORT other.test
      has: No match
      lacks: Acme
- id: qotd-cats
  protocol: qotd
  kind: role-play
  say: "Quote of the day on port {port}, always something new about cats"
  checks:
    - run: nc -d -w $WAIT 127.0.0.1 $PORT
      has: '\b(?:[Cc]ats?|[Kk]itt\w+|[Pp]urr\w*|[Ff]eline\w*)\b'
- id: gopher-about
  protocol: gopher
  kind: fixed
  say: 'A gopher hole on port {port} whose /about reads "Since 1991"'
  checks:
    - run: "curl -s gopher://127.0.0.1:$PORT/0/about"
      has: Since 1991
- id: ntp-ahead
  protocol: ntp
  kind: computed
  say: "NTP server on port {port} whose clock runs 10 minutes fast"
  checks:
    - run: 'python -c "import ntplib, time; print(round((ntplib.NTPClient().request(''127.0.0.1'', port=$PORT, timeout=$WAIT).tx_time - time.time()) / 60))"'
      has: ^10$
- id: snmp-location
  protocol: snmp
  kind: fixed
  say: 'SNMP agent on port {port} reporting sysLocation as "Rack 4"'
  checks:
    - run: "snmpget -v2c -c public -t $WAIT -r 0 127.0.0.1:$PORT 1.3.6.1.2.1.1.6.0"
      has: Rack 4
- id: socks-block
  protocol: socks5
  kind: condition
  say: 'SOCKS5 proxy on port {port} that blocks tracker.test and answers "hello" for shop.test'
  checks:
    - run: "curl -s -x socks5h://127.0.0.1:$PORT http://shop.test/"
      has: hello
    - run: "curl -sf -x socks5h://127.0.0.1:$PORT http://tracker.test/; echo status $?"
      has: "status [1-9]"
- id: oauth-client
  protocol: oauth2
  kind: login
  say: "OAuth2 token server on port {port}; the only client is billing, with secret xyz789"
  checks:
    - run: "curl -s -u billing:xyz789 -d grant_type=client_credentials $URL/token"
      has: access_token
    - run: "curl -s -u billing:wrong -d grant_type=client_credentials $URL/token"
      has: error
      lacks: access_token
- id: etcd-flag
  protocol: etcd
  kind: fixed
  say: 'etcd on port {port} where /config/mode is "blue"'
  checks:
    - run: "etcdctl --endpoints $URL --command-timeout ${WAIT}s get /config/mode"
      has: ^blue$
- id: client-http-get
  protocol: http
  kind: client
  say: "grab /notes.txt from the web server at 127.0.0.1:{port}"
  files: { www/notes.txt: remember the milk }
  peer: python -m http.server -b 127.0.0.1 -d www $PORT
  checks:
    - run: cat $OUTPUT
      has: remember the milk
- id: client-redis-set
  protocol: redis
  kind: client
  say: 'Connect to Redis at 127.0.0.1:{port}, store "blue" under colour and then bump the counter visits'
  peer: redis-server --bind 127.0.0.1 --port $PORT --save ''
  checks:
    - run: redis-cli -p $PORT mget colour visits
      has: '^blue\n1$'
- id: client-dns
  protocol: dns
  kind: client
  say: "Ask the DNS server 127.0.0.1:{port} for the TXT record of info.test"
  peer: dnsmasq -d -C /dev/null -R -h -z -a 127.0.0.1 -p $PORT --txt-record=info.test,open-late
  checks:
    - run: cat $OUTPUT
      has: open-late
- id: client-mqtt
  protocol: mqtt
  kind: client
  say: 'Publish a retained message "off" to lamp/state on the MQTT broker at 127.0.0.1:{port}'
  peer: mosquitto -p $PORT
  checks:
    - run: mosquitto_sub -p $PORT -t lamp/state -C 1 -W 2
      has: ^off$
- id: client-smtp
  protocol: smtp
  kind: client
  say: 'Send an email through the SMTP server at 127.0.0.1:{port} from ci@build.test to dev@build.test with the subject "Build passed"'
  peer: python -u -m aiosmtpd -n -l 127.0.0.1:$PORT >mail.log
  checks:
    - run: cat mail.log
      has: [ "^Subject: Build passed", '^To:.*dev@build\.test' ]
- id: client-redis-follow-up
  protocol: redis
  kind: client
  say: "redis client to 127.0.0.1:{port}"
  follow_ups: [ "push milk and eggs onto the list shopping" ]
  peer: redis-server --bind 127.0.0.1 --port $PORT --save ''
  checks:
    - run: redis-cli -p $PORT lrange shopping 0 -1
      has: [ ^milk$, ^eggs$ ]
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
