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
