import { z } from 'zod';
import { type Fields, isFields, valueAt } from '../../../base/json.ts';
import { asLine } from '../../../base/text.ts';
import { ApiClient, apiClientParams, bearerParam, checkApiClient, withBearer } from '../../../kit/api-client.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { checkedJson, jsonField, settleJson } from '../../../kit/json-field.ts';
import { type RpcOutcome, showError } from '../../../kit/json-rpc.ts';
import { type ActionOf, action, hidden, Invalid } from '../../../kit/vocabulary.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { Session, textOr } from './session.ts';

const MAX_PAGES = 100;

function objectIn(step: Fields, name: string): Fields {
  const value = checkedJson(step, name) ?? {};
  if (!isFields(value)) throw new Invalid([name], 'must be an object, such as {"key": "value"}');
  return value;
}

const named = {
  fields: { name: z.string(), ...jsonField('arguments', 'An object.') },
  check: (step: Fields) => objectIn(step, 'arguments'),
  settle: settleJson('arguments'),
};

const actions = {
  call_tool: action({ about: 'Call a tool. Its arguments are a JSON object.', ...named }),
  list_tools: action({ about: 'List the tools.' }),
  list_resources: action({ about: 'List the resources.' }),
  read_resource: action({ about: 'Read a resource.', fields: { uri: z.string() } }),
  list_prompts: action({ about: 'List the prompts.' }),
  get_prompt: action({ about: 'Fetch a prompt.', ...named }),
  send_mcp_request: action({
    about: 'Send any other request, such as ping.',
    fields: { method: z.string(), params: z.record(z.string(), z.unknown()).optional() },
    check: (step) => objectIn(step, 'params'),
    hidden: true,
  }),
};

function requestFor(step: ActionOf<typeof actions>): [method: string, params: Fields] {
  if (step.type === 'read_resource') return ['resources/read', { uri: step.uri }];
  if (step.type === 'send_mcp_request') return [step.method, step.params ?? {}];
  if (step.type !== 'call_tool' && step.type !== 'get_prompt') return [`${step.type.slice('list_'.length)}/list`, {}];
  const method = step.type === 'call_tool' ? 'tools/call' : 'prompts/get';
  return [method, { name: step.name, arguments: objectIn(step, 'arguments') }];
}

function listAt(value: unknown, key: string): Fields[] {
  const list = valueAt(value, [key]);
  return Array.isArray(list) ? list.filter(isFields) : [];
}

/** Every page of a list, as one result. */
async function wholeList(session: Session, method: string, key: string, maxBytes: number): Promise<RpcOutcome> {
  let items: Fields[] = [];
  for (let page = 0, bytes = 0, cursor: unknown; page < MAX_PAGES && bytes <= maxBytes; page++) {
    const outcome = await session.request(method, { cursor });
    if ('error' in outcome) return outcome;
    items = items.concat(listAt(outcome.result, key));
    bytes += JSON.stringify(outcome.result).length;
    cursor = valueAt(outcome.result, ['nextCursor']);
    if (typeof cursor !== 'string') return { result: { [key]: items } };
  }
  throw new OverLimit(`the list is over ${MAX_PAGES} pages, or over max_body_bytes`);
}

function blockText(block: unknown): string {
  const kind = textOr(valueAt(block, ['mimeType']), textOr(valueAt(block, ['type']), 'binary'));
  return textOr(valueAt(block, ['text']) ?? valueAt(block, ['resource', 'text']), `(${kind} content)`);
}

function entryLine({ name, uri, description, inputSchema, arguments: given }: Fields): string {
  const properties = valueAt(inputSchema, ['properties']);
  const names = isFields(properties)
    ? Object.keys(properties)
    : listAt({ given }, 'given').map((one) => textOr(one.name));
  const title = textOr(uri, `${textOr(name)}(${names.join(', ')})`);
  return [title, textOr(description).trim().split('\n')[0]].filter(Boolean).join(': ');
}

function resultText(result: unknown, listed: string | undefined): string {
  if (listed) return listAt(result, listed).map(entryLine).join('\n');
  const lines = [
    ...[...listAt(result, 'content'), ...listAt(result, 'contents')].map(blockText),
    ...listAt(result, 'messages').map(({ role, content }) => `${textOr(role)}: ${blockText(content)}`),
  ];
  return lines.length > 0 ? lines.join('\n') : JSON.stringify(valueAt(result, ['structuredContent']) ?? result);
}

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  replySecs: 120,
  params: { bearer_token: bearerParam, ...apiClientParams },
  checkParams: checkApiClient,
  events: {
    mcp_connected: heard({
      about: 'The client has connected, and a revision is agreed.',
      fields: { endpoint: z.string(), server_name: z.string(), protocol_version: z.string() },
      example: { endpoint: 'http://127.0.0.1:8000/mcp', server_name: 'name', protocol_version: '2025-11-25' },
      opening: true,
    }),
    mcp_response_received: heard({
      about: 'The server answered a request.',
      fields: {
        method: z.string(),
        name: z.string().optional().describe("The tool's or the prompt's name, or the resource's URI."),
        text: z.string().describe('The answer as the client prints it.'),
        is_error: z.boolean(),
        result: hidden(z.unknown().optional()),
        error: hidden(z.unknown().optional()),
      },
      example: { method: 'tools/call', name: 'name', text: 'text', is_error: false },
      keys: ['method', 'name'],
    }),
    mcp_notification_received: heard({
      about: 'The server sent a notification with an answer, such as of its progress.',
      fields: { method: z.string(), params: z.unknown().optional() },
      example: { method: 'notifications/progress' },
      keys: ['method'],
      housekeeping: true,
    }),
  },
  actions,
  async connect(link) {
    const { max_body_bytes, bearer_token } = link.params;
    const api = new ApiClient(withBearer(link, bearer_token));
    const endpoint = api.endpoint('/mcp');
    const session = new Session(api, endpoint, max_body_bytes, ({ method, params }) =>
      link.report('mcp_notification_received', { method, params }),
    );
    const server_name = await api.opening(() => session.open());
    const protocol_version = String(session.revision);
    void link.report('mcp_connected', { endpoint: api.urlOf(endpoint), server_name, protocol_version });
    return {
      async perform(step) {
        const [method, params] = requestFor(step);
        const listed = /^list_(\w+)/.exec(step.type)?.[1];
        const outcome = await (listed
          ? wholeList(session, method, listed, max_body_bytes)
          : session.request(method, params));
        const { result, error } = { result: undefined, error: undefined, ...outcome };
        const hasFailed = valueAt(result, ['isError']) === true;
        const text = error ? showError(error) : `${hasFailed ? 'error: ' : ''}${resultText(result, listed)}`;
        const name = textOr(params.name ?? params.uri) || undefined;
        const fields = { method, name, text, is_error: hasFailed || Boolean(error), result, error };
        await link.report('mcp_response_received', fields, asLine(text));
      },
      close: () => session.close(),
    };
  },
});
