import { z } from 'zod';
import { ipv4Field } from '../../../kit/address-fields.ts';
import { type Action, type ActionOf, action, checked, hidden, Invalid, request } from '../../../kit/vocabulary.ts';
import { parseOid, spellOid } from '../../../stores/mib/oid.ts';
import { ABSENCES, normalValue, TYPES, type Variable } from '../../../stores/mib/variable.ts';
import { formatAddress, parseTarget } from '../../../transport/address.ts';
import { ERRORS, MAX_VARIABLES } from './pdu.ts';

export const [AGENT_PORT, TRAP_PORT] = [161, 162];
const SYS_NAME = '1.3.6.1.2.1.1.5.0';

export const oidField = z
  .string()
  .overwrite((text) => parseOid(text) ?? text)
  .refine(parseOid, `must be an OID, like ${SYS_NAME} or sysName.0`);

export const communityField = (): z.ZodOptional<z.ZodString> => z.string().min(1).max(255).optional();

/** The arguments of `said` for a community, which `kind` leads. */
export function communityIn(kind: string): [RegExp, (found: RegExpExecArray) => string] {
  const value = String.raw`(?:"([^"]+)"|'([^']+)'|(\S*[^\s,;.:]))`;
  const pattern = new RegExp(
    String.raw`\b(?:the\s+)?${kind}(?<!\b(?:an?|any|each|every|other|wrong)\s+)community(?:\s+string)?\s+(?:is\s+)?${value}`,
    'i',
  );
  return [pattern, (found) => String(found[1] ?? found[2] ?? found[3])];
}

export const versionField = z.preprocess(
  (given) => (/^v?[123]c?$/i.test(String(given)) ? ['v1', 'v2c', 'v3'][Number(/\d/.exec(String(given))) - 1] : given),
  z.enum(['v1', 'v2c', 'v3']),
);

/** The spellings of the SMI and of net-snmp. */
const SPELLINGS = new Map<string, string>([
  ...[...TYPES, ...ABSENCES].map((type) => [type.toLowerCase(), type] as const),
  ...Object.entries({
    octetstring: 'string',
    displaystring: 'string',
    hexstring: 'hex',
    int: 'integer',
    integer32: 'integer',
    counter32: 'counter',
    gauge32: 'gauge',
    unsigned32: 'gauge',
    objectidentifier: 'oid',
    objectid: 'oid',
    ip: 'ipaddress',
  }),
]);

const variableSchema = checked(
  {
    oid: oidField,
    type: z.preprocess((given) => {
      const type =
        SPELLINGS.get(
          String(given)
            .toLowerCase()
            .replace(/[\s_-]/g, ''),
        ) ?? given;
      return ABSENCES.some((one) => one === type) ? 'null' : type;
    }, z.enum(TYPES)),
    value: z.union([z.string(), z.number()]).nullish().meta({ model: 'required' }),
  },
  ({ type, value }) => {
    try {
      normalValue(type, value);
    } catch (error) {
      throw error instanceof RangeError ? new Invalid(['value'], error.message) : error;
    }
  },
);
export const variablesField = z
  .array(variableSchema)
  .max(MAX_VARIABLES)
  .describe(`Each has an \`oid\`, a \`value\` and a \`type\`: ${TYPES.join(', ')}.`);

export function variablesOf(written: z.output<typeof variablesField>): Variable[] {
  return written.map(({ oid, type, value }) => ({ oid, type, value: normalValue(type, value) }));
}

export const heardVariables = z.array(
  z.object({ oid: z.string(), type: z.string(), value: z.union([z.string(), z.number()]).nullable() }),
);

export const trapFields = {
  trap_oid: oidField
    .optional()
    .describe('Such as linkDown. The default follows from the fields of version 1, or is coldStart.'),
  variables: variablesField.default([]),
  inform: z.boolean().optional().describe('Send it until it is acknowledged.'),
  uptime: hidden(z.uint32().optional()),
  enterprise: hidden(oidField.optional()),
  agent_addr: hidden(ipv4Field.optional()),
  generic_trap: hidden(z.int().min(0).max(6).optional()),
  specific_trap: hidden(z.int32().min(0).optional()),
};
export type TrapFields = z.output<z.ZodObject<typeof trapFields>>;

export const pushes = {
  send_trap: action({
    about: 'Send a trap to a manager.',
    fields: {
      target: z.string().describe('A host in allow_targets, with a port unless that is 162.'),
      ...trapFields,
      version: hidden(versionField.optional().describe('The default is v2c, or v3 with a `user`.')),
      community: hidden(
        communityField().describe('The default is trap_community, which unlike this is kept out of logs.'),
      ),
      user: hidden(z.string().optional().describe('One of `users`.')),
    },
    check({ version, inform, user }) {
      if (version === 'v1' && inform) throw new Invalid(['inform'], 'needs v2c or v3');
      if (version && (version === 'v3') !== Boolean(user))
        throw new Invalid(['user'], 'must be given for v3, and only for v3');
    },
    target({ target }: Action) {
      const address = parseTarget(String(target), TRAP_PORT);
      return address ? formatAddress(address) : target;
    },
    accompanies: true,
  }),
};
export type SendTrap = ActionOf<typeof pushes>;

const answers = {
  send_snmp_response: action({
    about:
      'Give the values, and leave out an OID that does not exist. For a GetNextRequest give those after the OID, or none at the end.',
    fields: { variables: variablesField },
    repeats: true,
  }),
  send_snmp_error: action({
    about: 'Refuse the request.',
    fields: {
      error_status: z
        .preprocess(
          (given) => (/^\d+$/.test(String(given)) ? ERRORS[Number(given)] : given),
          z.enum(ERRORS).exclude(['noError']),
        )
        .default('genErr'),
      error_index: hidden(z.int().min(0).optional().describe('Which of `oids` is at fault, from 1.')),
      error_message: hidden(z.string().optional().describe('For the journal. SNMP has no place for it.')),
    },
  }),
  ignore_request: action({ about: 'Send nothing.', effect: 'silent', hidden: true }),
  send_trap: { ...pushes.send_trap, hidden: true },
};
export type Reply = ActionOf<typeof answers>;

const REQUEST_TYPES = ['GetRequest', 'GetNextRequest', 'GetBulkRequest', 'SetRequest'];
const caller = {
  version: hidden(z.string().describe('v1, v2c or v3.')),
  community: hidden(z.string().optional()),
  user: hidden(z.string().optional()),
  client_ip: hidden(z.string()),
};
const exampleCaller = { version: 'v2c', client_ip: '127.0.0.1' };

export const events = {
  snmp_request: request({
    about: 'A manager reads or sets variables.',
    fields: {
      request_type: z
        .string()
        .describe(`${REQUEST_TYPES.join(', ')}. The second and third ask about one OID at a time.`),
      oids: z.array(z.string()),
      oid: hidden(
        z.string().optional().describe('The first of `oids` in a get or a set. A rule about it also serves walks.'),
      ),
      variables: heardVariables.optional().describe('What a SetRequest wants to write.'),
      request_id: hidden(z.int()),
      ...caller,
    },
    example: { request_type: 'GetRequest', oids: [SYS_NAME], oid: SYS_NAME, request_id: 1, ...exampleCaller },
    answers,
    one: true,
    keys: ['oid', 'request_type'],
    normalize: {
      oid: spellOid,
      oids: spellOid,
      request_type: (text) =>
        REQUEST_TYPES.find((type) =>
          [type, type.replace('Request', '')].some(
            (one) => one.toLowerCase() === text.toLowerCase().replace(/[\s_-]/g, ''),
          ),
        ) ?? text,
    },
  }),
  snmp_notification: request({
    cue: /trap|inform|notif/i,
    about: 'An agent sends a trap or an inform.',
    fields: {
      kind: z.enum(['trap', 'inform']),
      trap_oid: z.string(),
      variables: heardVariables,
      uptime: hidden(z.int()),
      enterprise: hidden(z.string().optional().describe('Only version 1 has this and the next three.')),
      agent_addr: hidden(z.string().optional()),
      generic_trap: hidden(z.int().optional()),
      specific_trap: hidden(z.int().optional()),
      ...caller,
    },
    example: { kind: 'trap', trap_oid: '1.3.6.1.6.3.1.1.5.1', variables: [], uptime: 0, ...exampleCaller },
    answers: {
      acknowledge_notification: action({ about: 'Take it. Only an inform gets a reply.' }),
      ignore_notification: action({ about: 'Send nothing.', effect: 'silent' }),
      send_trap: answers.send_trap,
    },
    one: true,
    onlyByName: true,
    keys: ['trap_oid'],
    normalize: { trap_oid: spellOid },
  }),
};
