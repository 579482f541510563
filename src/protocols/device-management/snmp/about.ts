import { type About, rule } from '../../../kit/about.ts';

const NAME = '1.3.6.1.2.1.1.5.0';
const GAUGE = '1.3.6.1.4.1.32473.1.0';

const gives = (oid: string, type: string, value: string): ReturnType<typeof rule> =>
  rule('snmp_request', { oid }, { type: 'send_snmp_response', variables: [{ oid, type, value }] });

const RECEIVER = { trap_receiver: true };

export default {
  summary: 'SNMP: an agent that also takes traps, and a manager',
  keywords: ['snmp agent', 'snmpd', 'snmpv2', 'snmpv2c', 'snmpv3'],
  fileMark: String.raw`^(?:\.1|iso)\.3\.6\.1[\d.]+ = |^SNMPv2-MIB::\S+ = `,
  task: {
    sentence: 'Every 2 minutes send a linkDown trap to 192.0.2.9',
    action: { type: 'send_trap', target: '192.0.2.9', trap_oid: 'linkDown' },
  },
  aliases: { trap_receiver: RECEIVER, snmp_trap_receiver: RECEIVER, snmptrapd: RECEIVER },
  supports: [
    'v1, v2c and v3 over UDP',
    'get, get-next, get-bulk and set',
    'traps and informs, sent and received',
    'USM with discovery and the time window',
    'MD5, SHA-1 and SHA-2 authentication, and AES-128 and DES privacy',
    "data from snmpwalk's output",
  ],
  lacks: [
    'MIB files: it knows the names of the system and interfaces groups and the standard traps, and no access modes or ranges',
    'views, and contexts that differ',
    'AES-192 and AES-256',
    'TCP, TLS, AgentX and proxying',
  ],
  notes: [
    "`data` is the output of snmpwalk: with `-On`, with `iso.3.6...`, or with the names that netget knows. `-On -m ''` keeps every value exact. A `.json` or `.yaml` file is a map from OIDs to text, numbers or `{type, value}`. With no data the store has a small system group. Any variable in the store can be set to a value of its type, and the files are never written.",
    'Code keeps the order of a walk. It merges the OIDs that rules match exactly, those of the store, and what a handler gives for a GetNextRequest or a GetBulkRequest. Of these it sends the least one after the asked OID, so an OID that does not increase is never sent, and with none left the walk ends. A model is asked up to 32 times in one walk, and may give many variables each time.',
    'An OID that a rule singles out is asked about in an event of its own. A response that leaves an OID out, gives it the type null or is the error noSuchName means that it does not exist, which each version says in its own way. A failure gets genErr, and an inform gets silence.',
    'A set is accepted by a response, unless that gives one of its OIDs another value. It is all or nothing, and later reads see it wherever no rule answers.',
    'Communities and `users` are checked in code. A wrong community gets no reply, and a wrong user or key gets a report. With `users` and no community, v1 and v2c are off.',
    'The server takes traps and informs on its own port, so open it on 162 for a receiver. `send_trap` goes out as a push, from a task, or beside an answer, to a host in `allow_targets`. An inform is repeated for 10 s.',
    'From another machine, a walk runs at `max_replies_per_sec`, which guards against forged requests. Raise it for a long one.',
    'The client prints variables as `snmpwalk -On` does, so its walk can be saved and served as `data`.',
  ],
  peers: { server: ['net-snmp', 'pysnmp'], client: ['net-snmp'] },
  examples: [
    {
      server: {
        sentence: `SNMP agent: sysName is "alpha", and ${GAUGE} is a gauge of 77`,
        event_handlers: [gives('sysName.0', 'string', 'alpha'), gives(GAUGE, 'gauge', '77')],
      },
      client: { sentence: `get ${NAME}`, steps: [{ type: 'send_snmp_get', oids: [NAME] }] },
      prints: `.${NAME} = STRING: "alpha"`,
    },
    {
      server: { sentence: 'SNMP agent that pretends to be an old printer' },
      client: { sentence: 'read sysName', steps: [{ type: 'send_snmp_get', oids: ['sysName.0'] }] },
    },
    {
      server: {
        sentence: `SNMP agent for the user name with password alpha-secret, where ${GAUGE} is the number 5`,
        startup_params: { users: { name: 'alpha-secret' } },
        event_handlers: [gives(GAUGE, 'integer', '5')],
      },
      client: {
        sentence: 'walk 1.3.6.1.4',
        startup_params: { username: 'name', password: 'alpha-secret' },
        steps: [{ type: 'send_snmp_walk', oid: '1.3.6.1.4' }],
      },
      prints: `.${GAUGE} = INTEGER: 5`,
    },
  ],
} satisfies About;
