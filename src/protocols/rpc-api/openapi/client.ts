import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { FieldError, RunError } from '../../../base/errors.ts';
import type { Fields } from '../../../base/json.ts';
import { choices } from '../../../base/suggest.ts';
import { asLine, clip } from '../../../base/text.ts';
import { ApiClient, apiClientParams, checkApiClient, statusLine } from '../../../kit/api-client.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { isFileName } from '../../../kit/given-source.ts';
import {
  bodyEscapes,
  briefMessage,
  describeMessage,
  emptyMessage,
  encodeMessage,
  incomingMessage,
  outgoingMessage,
  printedBody,
} from '../../../kit/http-message.ts';
import { encodePath } from '../../../kit/http-request.ts';
import { checkedJson } from '../../../kit/json-field.ts';
import { preparation } from '../../../kit/preparation.ts';
import { modelSchema } from '../../../kit/schema-view.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { jsonEscapeFor } from '../../../kit/text-or-json.ts';
import { action, hidden, Invalid } from '../../../kit/vocabulary.ts';
import { parseTarget } from '../../../transport/address.ts';
import { Documents, soleDocument } from './documents.ts';
import { requestFor } from './outgoing.ts';
import { briefingOf, type Operation, type Spec, specOf, specParam, withSpec } from './spec.ts';

const SPEC_PATHS = ['/openapi.json', '/openapi.yaml', '/v3/api-docs'];
const values = z.record(z.string(), z.unknown()).optional();
const operation_id = z.string().describe('Or its method and path, such as "GET /pets/{id}".');

const params = {
  spec: specParam.describe("A file's name, JSON or YAML text, or an object. Without one, the server's own is fetched."),
  spec_file: z.string().optional().describe("In place of spec: its file's name."),
  base_url: z.string().optional().describe("Its path goes before each operation's. The host is always the address's."),
  ...apiClientParams,
};

const given = preparation(async ({ spec, spec_file }: ParamsOf<typeof params>) => {
  if (spec_file !== undefined && !isFileName(spec_file)) throw new FieldError(['spec_file'], "must be a file's name");
  const source = spec ?? spec_file;
  return source === undefined ? undefined : withSpec(spec ? 'spec' : 'spec_file', source, (read) => read);
});

/** A server's own spec names no file and no other host that is followed. */
async function fetchSpec(api: ApiClient): Promise<Spec> {
  for (const name of [...new Set(SPEC_PATHS.flatMap((path) => [api.base + path, path]))]) {
    const { status, body } = await api.send('GET', name);
    if (status === 200) return specOf(await Documents.load(await soleDocument({ name, text: body.toString() })));
  }
  throw new RunError(`it has no spec at ${SPEC_PATHS.join(', ')}. Give one in startup_params.spec`);
}

/** A sentence may say "list pets" for listPets. */
function operationNamed({ operations }: Spec, id: string): Operation {
  const plain = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, '');
  const alike = operations.filter((one) =>
    [one.id, one.method + one.template].some((name) => plain(name) === plain(id)),
  );
  const found = operations.find((one) => one.id === id) ?? (alike.length === 1 ? alike[0] : undefined);
  if (found) return found;
  const known = operations.map((one) => one.id);
  throw new RunError(`the spec has no operation "${clip(id, 100)}". ${choices(id, known)}`);
}

function lineOf({ id, method, template, summary }: Operation): string {
  return [id, id === `${method} ${template}` ? '' : `${method} ${template}`, summary].filter(Boolean).join('  ');
}

function detailsOf({ documents: { follow } }: Spec, operation: Operation): Fields {
  const { id, method, template, summary, parameters, body, replies } = operation;
  return {
    operation_id: id,
    method,
    path: template,
    summary,
    parameters: parameters.map((one) => ({
      name: one.name,
      in: one.place,
      required: one.isRequired,
      schema: modelSchema(one.schema, follow),
    })),
    body: Object.fromEntries(body.content.map(({ type, schema }) => [type, modelSchema(schema, follow)])),
    responses: replies.map(({ status }) => status),
  };
}

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  replySecs: 120,
  params,
  checkParams(all) {
    if (all.spec && all.spec_file) throw new Invalid(['spec_file'], 'cannot go with spec');
    if (all.base_url && !parseTarget(all.base_url, 80)) throw new Invalid(['base_url'], 'is not a URL');
    checkApiClient(all);
  },
  preparation: given,
  briefing: (all) => briefingOf(given.of(all)),
  events: {
    openapi_client_connected: heard({
      about: 'The client has connected, and has the spec.',
      fields: {
        base_url: z.string(),
        spec_title: z.string(),
        spec_version: z.string(),
        operation_count: z.int(),
        operations: z.array(z.object({ operation_id: z.string(), method: z.string(), path: z.string() })),
      },
      example: {
        base_url: 'http://127.0.0.1:8000',
        spec_title: 'name',
        spec_version: '1',
        operation_count: 0,
        operations: [],
      },
      opening: true,
    }),
    openapi_operation_response: heard({
      about: 'The server answered an operation.',
      fields: {
        operation_id: z.string(),
        method: z.string(),
        path: z.string(),
        status_code: z.int(),
        status_text: hidden(z.string()),
        ...incomingMessage,
      },
      example: { operation_id: 'name', method: 'GET', path: '/', status_code: 200, status_text: 'OK', ...emptyMessage },
      keys: ['operation_id', 'status_code'],
      caseless: ['headers'],
      brief: (event) => ({ operation_id: event.operation_id, status_code: event.status_code, ...briefMessage(event) }),
    }),
    openapi_spec_described: heard({
      about: 'The answer to list_operations or get_operation_details, which comes from the spec.',
      fields: { text: z.string() },
      example: { text: 'name  GET /' },
    }),
  },
  actions: {
    execute_operation: action({
      about: 'Call an operation by its id.',
      fields: { operation_id, path_params: values, query_params: values, ...outgoingMessage, cookies: hidden(values) },
      check(step) {
        for (const name of ['path_params', 'query_params', 'cookies', 'body']) checkedJson(step, name);
        encodeMessage(step);
      },
      escapes: (step) => ({
        body: bodyEscapes(step).body ?? jsonEscapeFor(step.body),
      }),
    }),
    list_operations: action({ about: 'List the operations.' }),
    get_operation_details: action({ about: "Show an operation's parameters and body.", fields: { operation_id } }),
  },
  async connect(link) {
    const api = new ApiClient(link);
    const spec = await api.opening(async () => {
      await api.open();
      return given.of(link.params) ?? fetchSpec(api);
    });
    const chosen = parseTarget(link.params.base_url ?? '', 80)?.path ?? (link.target.path || spec.base);
    const base = encodePath(chosen.replace(/\/?(?:\?.*)?$/, ''));
    void link.report('openapi_client_connected', {
      base_url: api.urlOf(base),
      spec_title: spec.title,
      spec_version: spec.version,
      operation_count: spec.operations.length,
      operations: spec.operations.map(({ id, method, template }) => ({ operation_id: id, method, path: template })),
    });
    const describe = async (text: string): Promise<void> =>
      link.report('openapi_spec_described', { text }, asLine(text));
    return {
      async perform(step) {
        if (step.type === 'list_operations') return describe(spec.operations.map(lineOf).join('\n'));
        const operation = operationNamed(spec, step.operation_id);
        if (step.type === 'get_operation_details') return describe(JSON.stringify(detailsOf(spec, operation)));
        const { id, method } = operation;
        const { path, message } = requestFor(operation, step);
        const { status, headers, body } = await api.send(method, base + path, message);
        const heardOf = {
          status_code: status,
          status_text: STATUS_CODES[status] ?? '',
          ...describeMessage(headers, body),
        };
        const text = printedBody(heardOf);
        const printed = status < 300 && text ? text : `${statusLine(status)}${text && `: ${text}`}`;
        await link.report(
          'openapi_operation_response',
          { operation_id: id, method, path, ...heardOf },
          asLine(printed),
        );
      },
      close: () => api.close(),
    };
  },
});
