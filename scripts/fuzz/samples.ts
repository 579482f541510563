// Sound input for the fuzzer to spoil.
import type { Action } from '../../src/kit/vocabulary.ts';

const lines = (text: string): string[] => text.trim().split(/\n\s*/);

export const SHELL_LINES = [
  'mkdir -p /tmp/a/b && cd /tmp/a; seq 30 > n; cp -r . ../c; mv n b/; chmod -R u+x,go=r b; ls -laRh /tmp; rm -rf ../c',
  'x="a b"; for i in $x "$x" /t*/[a-c]?; do echo -e "$i\\x41" >> /f; done; cat -n /f 2>&1 | tail -n +2 | head -c 9',
  'if [ -f /f -a 1 -lt $((2 * (3 + 4) << 1)) ]; then echo "$(pwd)" `id -u`; elif ! true; then :; else exit 3; fi',
  "seq 9 | grep -vE '^(1|2)$' | sed -n 's/\\(.\\)/<\\1&>/gp;2q' | awk -F'>' '{print $1, NR}' | sort -rk1,1n | uniq -c",
  'cat <<E | tr -s a-z A-Z | cut -d" " -f1,3- | tee /g | base64 | base64 -d | wc\n$HOME a b\nE',
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the shell's own syntax
  'case ${y:=a.b} in *.c|z) ;; *) printf "%-5s %04d %.2f\\n" ${y%.*} ${#y} 1;; esac; (sh -c \'echo "$@"\' a b)',
  'find / -maxdepth 2 -name "*f" | xargs -I {} stat -c "%n %s" {}; date -d @5 +%F; df -h; read a b <<< "1 2"; env',
];

export const REDIS_SCRIPT = lines(String.raw`
  SET s "a\x00b" EX 100
  SET n 10 NX GET
  MSET a 1 b 'it\'s'
  INCRBY n 5
  INCRBYFLOAT n 0.5
  SETRANGE s 4 tail
  GETRANGE s 0 -1
  SETBIT bits 7 1
  BITCOUNT bits 0 -1 BIT
  BITPOS bits 1 0 -1
  EXPIRE s 100 GT
  RPUSH l a b c 3 2
  LPOS l a RANK 1 COUNT 2 MAXLEN 9
  LMOVE l l2 LEFT RIGHT
  LRANGE l 0 -1
  HSET h f 1 g 2
  HINCRBYFLOAT h f 1.5
  HRANDFIELD h -3 WITHVALUES
  SADD t a b c
  SRANDMEMBER t -2
  SINTERCARD 2 t t LIMIT 1
  ZADD z 1 a 2.5 b inf c
  ZRANGE z (1 +inf BYSCORE LIMIT 0 2 WITHSCORES
  ZRANGEBYLEX z [a (c
  ZUNIONSTORE u 2 z t WEIGHTS 2 0 AGGREGATE MAX
  SCAN 0 MATCH [a-c]* COUNT 10 TYPE string
  KEYS *[^a]?\*
  COPY h h2 DB 1 REPLACE
`);

const MEMCACHED_COMMANDS = lines(`
  set alpha 7
  append alpha 0
  incr alpha 3
  gets alpha beta
  gat 100 alpha
  touch alpha 10
  delete alpha
  stats
`);

const SQL_STEPS = (marks: string): Action[] => [
  { type: 'execute_query', query: 'CREATE TABLE IF NOT EXISTS alpha (id int, name text, at timestamp)' },
  { type: 'execute_query', query: 'BEGIN' },
  { type: 'execute_query', query: `INSERT INTO alpha VALUES (${marks})`, params: [7, 'beta', '2024-02-29 10:00:00'] },
  { type: 'execute_query', query: 'SELECT * FROM alpha LIMIT 2; SELECT 1.5, NULL' },
  { type: 'execute_query', query: 'ROLLBACK' },
];

const FILE_STEPS: Action[] = [
  { type: 'make_folder', path: '/alpha' },
  { type: 'write_file', path: '/alpha/é', content: 'text' },
  { type: 'rename_file', path: '/alpha/é', new_path: '/alpha/beta' },
  { type: 'list_files', path: '/alpha' },
  { type: 'stat_file', path: '/alpha/beta' },
  { type: 'remove_file', path: '/alpha/beta' },
];

const REDIS_SESSION = ['HELLO 3', 'CLIENT SETNAME a', 'MULTI', 'GET a', 'EXEC', 'COMMAND INFO get', 'PUBLISH c m'];

const MAIL = {
  from: 'Zoë <a@example.test>',
  to: 'b@example.test',
  subject: 'Café',
  html: '<p>é</p>',
  attachments: [{ filename: 'é.txt', data: 'text' }],
};

const IMAP_COMMANDS = lines(String.raw`
  ID ("name" "a")
  STATUS INBOX (MESSAGES UNSEEN)
  CREATE "a/&AOk-"
  RENAME a b
  LSUB "" %
  FETCH 1:* (FULL BODYSTRUCTURE BODY[1.2.MIME] BODY.PEEK[HEADER.FIELDS (To "From")]<2.9>)
  UID STORE 1,2:* +FLAGS (\Flagged work)
  UID COPY 1 b
  MOVE 2 b
  DELETE "b/&AOk-"
`);

const POP3_COMMANDS = ['CAPA', 'STAT', 'UIDL', 'LIST 1', 'TOP 1 2', 'DELE 1', 'RSET'];

const OAUTH_STEPS = [
  { type: 'log_in', username: 'a', password: 'b', scope: 'c' },
  { type: 'request_password_token', username: 'a', password: 'b' },
  ...['refresh_token', 'get_userinfo', 'introspect_token', 'revoke_token'].map((type) => ({ type })),
];

const WORKLOAD = `apiVersion: apps/v1
kind: Deployment
metadata: {name: alpha}
spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, ports: [{containerPort: 80}]}]}}`;

const CLUSTER_STEPS: Action[] = [
  { type: 'apply_objects', manifest: WORKLOAD },
  {
    type: 'patch_object',
    resource: 'deploy',
    name: 'alpha',
    patch: [{ op: 'add', path: '/spec/paused', value: true }],
  },
  { type: 'patch_object', resource: 'deploy', name: 'alpha', patch: { spec: { paused: null } }, strategic: true },
  { type: 'scale_object', resource: 'deploy', name: 'alpha', replicas: 2 },
  { type: 'get_objects', resource: 'pods', label_selector: 'a in (b),!c' },
  { type: 'delete_object', resource: 'deploy', name: 'alpha' },
];

const XML_VALUES = [1, 0.5, true, null, ['é'], { a: { $base64: 'AA==' }, b: { $datetime: '20240229T10:00:00' } }];

/** Steps against a bare server, for parts of a protocol that its examples do not reach. A protocol needs none. */
export const DEEPER_STEPS: Record<string, Action[]> = {
  dhcp: [
    { type: 'dhcp_get_lease', hostname: 'alpha', options: [{ code: 119, data: '016100c000', encoding: 'hex' }] },
    { type: 'dhcp_inform', current_ip: '192.0.2.9' },
    { type: 'dhcp_release' },
  ],
  snmp: [
    { type: 'send_snmp_getbulk', oids: ['sysName', 'system'], non_repeaters: 1 },
    { type: 'send_snmp_set', variables: [{ oid: 'sysName.0', type: 'counter64', value: 1 }] },
    { type: 'send_trap', inform: true, variables: [{ oid: '1.3.9', type: 'ipaddress', value: '192.0.2.1' }] },
  ],
  oauth2: OAUTH_STEPS,
  etcd: [
    { type: 'etcd_put', key: 'a', value: 'b', ttl_secs: 60 },
    { type: 'etcd_put', key: 'a', value: 'c', if_value: 'b' },
    { type: 'etcd_get', key: '', prefix: true },
    { type: 'etcd_delete', key: 'a', prefix: true },
    { type: 'etcd_watch', key: 'a', start_revision: 1, count: 3 },
  ],
  ldap: [
    { type: 'bind', dn: 'cn=a', password: 'b' },
    { type: 'add', dn: 'o=x', attributes: { n: [1], cn: ['é', 'b'] } },
    { type: 'add', dn: 'cn=a+sn=b\\2C,o=x', attributes: { member: 'o=x' } },
    { type: 'modify', dn: 'o=x', operation: 'increment', attribute: 'n', values: [2] },
    {
      type: 'search',
      base_dn: 'o=x',
      filter: '(|(cn=a*b*c)(!(n>=9))(o:dn:2.5.13.5:=x))',
      attributes: ['+'],
      page_size: 1,
    },
    { type: 'search', base_dn: '', scope: 'base' },
    { type: 'compare', dn: 'o=x', attribute: 'n', value: '3' },
    { type: 'modify_dn', dn: 'o=x', new_rdn: 'o=y' },
    { type: 'whoami' },
    ...['cn=a+sn=b\\2C,o=y', 'o=y'].map((dn) => ({ type: 'delete', dn })),
  ],
  ssh: SHELL_LINES.map((command) => ({ type: 'execute_command', command })),
  mqtt: [
    { type: 'subscribe', topics: ['a/+/#', '$share/g/a/b'], qos: 2 },
    { type: 'publish', topic: 'a/b', payload: { a: [1] }, qos: 2, retain: true },
    {
      type: 'publish',
      topic: 'a/b',
      payload: '',
      qos: 1,
      retain: true,
      user_properties: { a: 'b' },
      response_topic: 'c',
    },
    { type: 'unsubscribe', topics: ['a/+/#'] },
  ],
  nats: [
    { type: 'subscribe', subject: 'a.*.>', queue_group: 'q' },
    { type: 'publish', subject: 'a.b.c', payload: { a: [1] }, reply_to: 'd', headers: { A: 'b' } },
    { type: 'unsubscribe', subject: 'a.*.>' },
  ],
  kafka: [
    { type: 'create_topic', topic: 'a', partitions: 2 },
    { type: 'produce', topic: 'a', key: 'k', value: { a: [1] }, headers: { a: 'b' } },
    { type: 'consume', topic: 'a', group: 'g' },
    { type: 'list_topics' },
    { type: 'delete_topic', topic: 'a' },
  ],
  smtp: [{ type: 'send_email', ...MAIL, body: '.', username: 'a', password: 'b' }],
  pop3: POP3_COMMANDS.map((command) => ({ type: 'send_pop3_command', command })),
  imap: [
    { type: 'append_message', mailbox: 'INBOX', ...MAIL, text: 'é', flags: ['\\Seen'] },
    { type: 'append_message', mailbox: 'INBOX', raw: 'To: g: a@b (c);\nContent-Type: message/rfc822\n\nTo: d\n\ne' },
    { type: 'search_messages', criteria: 'OR (TEXT "é" SENTSINCE 1-Feb-2024) NOT UID 2:* LARGER 5' },
    { type: 'fetch_message', message_id: 1 },
    ...IMAP_COMMANDS.map((command) => ({ type: 'send_imap_command', command })),
    { type: 'list_mailboxes' },
    { type: 'delete_message', message_id: 1 },
  ],
  ftp: FILE_STEPS,
  webdav: FILE_STEPS,
  s3: FILE_STEPS,
  kubernetes: CLUSTER_STEPS,
  xmlrpc: [
    { type: 'send_xmlrpc_call', method: 'system.multicall', params: [[{ methodName: 'a', params: XML_VALUES }]] },
  ],
  mysql: SQL_STEPS('?, ?, ?'),
  postgresql: SQL_STEPS('$1, $2, $3'),
  redis: [...REDIS_SESSION, ...REDIS_SCRIPT].map((command) => ({ type: 'execute_redis_command', command })),
  memcached: MEMCACHED_COMMANDS.map((command) => ({ type: 'execute_memcached_command', command })),
};

/** A replay opens no data connections, so the wait for each is kept short. */
export const SERVER_PARAMS: Record<string, object> = { ftp: { data_connect_timeout_secs: 0.25 } };

/** Statements that a server reads for itself before a store or a handler sees them. */
export const MORE_STATEMENTS: Record<string, string[]> = {
  mysql: lines(`
    /*!40101 SET NAMES utf8mb4 COLLATE utf8mb4_bin */
    SET SESSION sql_mode = 'ANSI', autocommit = 0, @a := 1
    SELECT @@version_comment, DATABASE() LIMIT 1
    SHOW VARIABLES LIKE 'max%' -- note
    USE \`app\`
  `),
  postgresql: lines(`
    SET application_name TO 'a'; SHOW server_version; RESET ALL
    SELECT version(), current_setting('a.b', true)
    BEGIN ISOLATION LEVEL SERIALIZABLE; SAVEPOINT s; ROLLBACK TO s; COMMIT
    PREPARE p (int) AS SELECT $1; EXECUTE p (1); DEALLOCATE ALL
    LISTEN c; NOTIFY c, $t$text$t$; DISCARD ALL
    COPY (SELECT 1) TO STDOUT (FORMAT csv) /* note */
  `),
};

export const DATA_FILES: Record<string, string[]> = {
  csv: [
    'id,name,born,price,ok\n1,"Ada, L",1815-12-10,"1,200.50",true\n2,"say ""hi""",2024-02-29 10:00:00,-3e2,no\n',
    'Title\n\nid;when;sum\r\n007;31/12/2020;1.234,5\r\n8;01/02/2021;€3\r\n',
    'key,type,value,ttl\na,string,one,10\nb,string,two,\n',
  ],
  tsv: ['id\tnote\tat\n1\t\\N\t10:11:12\n2\ttwo\t2024-01-01T00:00:00+02:00\n'],
  json: [
    '[{"id": 1, "name": "Ada", "tags": ["a"], "more": {"b": null}}, {"id": 9007199254740993, "price": 1.50}]',
    '{"users": [{"id": 1, "born": "1815-12-10"}], "shop": {"items": [{"n": 2.5}]}}',
    '{"tables": [{"name": "t", "columns": [{"name": "id", "type": "int", "primary_key": true}], "rows": [[1]]}]}',
    '{"a": "x", "l": [1, 2], "h": {"f": 1}, "z": {"type": "zset", "value": {"m": 1.5}, "ttl": 60}}',
    '[{"key": "a", "type": "set", "value": ["x"], "ttl": 5}, {"key": "b", "value": {"f": "g"}}]',
  ],
  jsonl: ['{"id": 1, "name": "a"}\n{"id": 2, "ok": true}\n'],
  yaml: ['users:\n  - &a {id: 1, name: Ada}\n  - <<: *a\n    id: 2\n', 'greeting: hello\nlist: [1, 2.5]\nh:\n  f: 1\n'],
  sql: ["-- MySQL dump\nCREATE TABLE `t` (`b` blob, c text);\nINSERT INTO `t` VALUES (_binary 'a\\0','it''s');\n"],
};

export const TEMPLATES = [
  'Hello {{event.path}} and {{{event.body}}}',
  '{"path": "{{ event.path }}", "query": {{event.query}}, "n":{{event.query.n}}}',
  '<p title="{{event.headers.host}}">{{event}}</p>',
];

export const MATCHES = [
  '{"path": {"$glob": "/a*/?[bc]"}, "method": {"$in": ["GET", 1]}}',
  '{"path": {"$regex": "^/(a|b)+\\\\d{1,3}$"}, "query.n": {"$gt": 1, "$lt": 9}}',
  '{"body": {"$not": {"$contains": "x"}}, "headers.host": "alpha"}',
];

export const POSTGRES_SQL = [
  `SELECT E'a\\'b', $t$ ; $t$, "a""b", $1 /* a /* nested */ one */ -- ;\n; SET LOCAL a.b TO 'c'; COPY t FROM stdin;`,
  'CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END; PREPARE p (int) AS SELECT 1',
  'CREATE TRIGGER t AFTER INSERT ON a BEGIN UPDATE [b] SET `c` = 1; END; CREATE TABLE a.b (id int, "c" text);',
];

export const MODEL_REPLIES = [
  '<think>a { b</think>```json\n{"actions": [{"type": "a", "data": "} \\" ["}]}\n```',
  'Here it is: {"a": [1, {"b": null}]} and {"c": 2}',
];

export const XML = [
  '<?xml version="1.0"?><D:propertyupdate xmlns:D="DAV:"><D:set><D:prop><n xmlns="u" xml:lang="en">é</n></D:prop></D:set></D:propertyupdate>',
  "<Delete><!-- note --><Object id='1'><Key>a&amp;&#x41;&#66;<![CDATA[<]]></Key></Object><Quiet/></Delete>",
];

export const KEY_PRESSES = ['ab\x1b[A\x1b[1;5C\x1bOH\x1b[3~\x1bb\x7f\r', '\x1b[200~pasted\r\ntext\x1b[201~é😀\x03\t'];

export const PROXY_HEADERS = [
  'PROXY TCP4 192.0.2.1 192.0.2.2 4000 80\r\nGET',
  'PROXY TCP6 2001:db8::1 ::ffff:192.0.2.2 4000 80\r\n',
  '\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c\xc0\0\x02\x01\xc0\0\x02\x02\x0f\xa0\0\x50',
  `\r\n\r\n\0\r\nQUIT\n\x21\x21\0\x24${'\x20\x01\x0d\xb8'.repeat(8)}\x0f\xa0\0\x50`,
];
