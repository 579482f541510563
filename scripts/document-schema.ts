import { z } from 'zod';
import { EFFECTS } from '../src/answer/effects.ts';
import { HANDLERS, handlerSchema } from '../src/answer/handler-schema.ts';
import { type Fields, isFields } from '../src/base/json.ts';
import { DOCUMENT_VERSION } from '../src/engine/document.ts';
import { OPERATOR_ACTIONS } from '../src/engine/operator-actions.ts';
import type { Role } from '../src/kit/about.ts';
import type { ActionSpec, Actions } from '../src/kit/vocabulary.ts';
import { type Entry, loadClient, loadServer, PROTOCOLS, protocolNames } from '../src/protocols/registry.ts';

const TEMPLATE = { type: 'string', pattern: '\\{\\{' };

function schemaOf(schema: z.ZodType): Fields {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, {
    io: 'input',
    target: 'draft-7',
    unrepresentable: 'any',
    override: ({ jsonSchema }) => void delete jsonSchema.model,
  });
  return rest;
}

function withProperties(schema: Fields, properties: Fields): Fields {
  return { ...schema, properties: { ...(schema.properties as Fields), ...properties } };
}

function when(field: string, values: string[], consequence: Fields): Fields {
  return {
    if: { properties: { [field]: { enum: values } }, required: [field] },
    ...Object.fromEntries([['then', consequence]]),
  };
}

/** A union by `type`, written as conditions so that an editor reports the faults of one branch and not of all. */
function byType(
  specs: Actions,
  others: string[],
  adapt: (schema: Fields, type: string) => Fields = (schema) => schema,
): Fields {
  const branch = ([type, spec]: [string, ActionSpec]): Fields =>
    when('type', [type], {
      description: spec.about,
      ...withProperties(adapt(schemaOf(spec.schema), type), { type: true }),
    });
  return {
    type: 'object',
    required: ['type'],
    properties: { type: { enum: [...new Set([...Object.keys(specs), ...others])] } },
    allOf: Object.entries(specs).map(branch),
  };
}

/** In a rule, a template may stand for a value of any type. */
function orTemplates(schema: Fields): Fields {
  const fields = Object.entries(isFields(schema.properties) ? schema.properties : {});
  return withProperties(
    schema,
    Object.fromEntries(fields.map(([name, field]) => [name, { anyOf: [field, TEMPLATE] }])),
  );
}

async function roleSchema(entry: Entry, role: Role): Promise<Fields> {
  const definition = role === 'server' ? await loadServer(entry) : await loadClient(entry);
  const actions: Actions = Object.assign({}, ...Object.values(definition.events).map(({ answers }) => answers));
  const aliases = Object.keys(definition.legacy);
  const handler = withProperties(
    { type: 'object' },
    {
      event_pattern: { enum: [...Object.keys(definition.events), '*'] },
      handler: {
        type: 'object',
        properties: {
          actions: { type: 'array', items: byType({ ...actions, ...EFFECTS }, aliases, orTemplates) },
        },
      },
    },
  );
  return when('protocol', [entry.name, ...Object.keys(entry.aliases ?? {})], {
    properties: {
      startup_params: schemaOf(definition.params),
      event_handlers: { type: 'array', items: handler },
      ...(role === 'client' && { steps: { type: 'array', items: byType(actions, aliases) } }),
    },
  });
}

/** The JSON Schema of a document in our own spelling, for editors. */
export async function documentSchema(): Promise<string> {
  const forRole = (role: Role): Promise<Fields[]> =>
    Promise.all(PROTOCOLS.filter((entry) => entry[role]).map((entry) => roleSchema(entry, role)));
  const opens: Record<string, Fields[]> = {
    open_server: await forRole('server'),
    open_client: await forRole('client'),
  };
  const handlers = { type: 'array', items: { $ref: '#/definitions/handler' } };
  const action = byType(OPERATOR_ACTIONS, [], (schema, type) =>
    opens[type]
      ? {
          ...withProperties(schema, { protocol: { enum: protocolNames() }, event_handlers: handlers }),
          allOf: opens[type],
        }
      : schema,
  );
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A netget document',
    type: 'object',
    required: ['actions'],
    properties: {
      $schema: { type: 'string' },
      version: { const: DOCUMENT_VERSION },
      actions: { type: 'array', items: action },
    },
    patternProperties: { '^x-': true },
    additionalProperties: false,
    definitions: { handler: withProperties(schemaOf(handlerSchema), { handler: byType(HANDLERS, []) }) },
  };
  return `${JSON.stringify(schema)}\n`;
}
