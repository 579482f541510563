// A client's side of the Streamable HTTP transport.
import { type Fields, isFields, tryJson, valueAt } from '../../../base/json.ts';
import { version } from '../../../base/version.ts';
import { type ApiClient, noReplyIn } from '../../../kit/api-client.ts';
import { mediaType, parsedJson } from '../../../kit/api-message.ts';
import type { Message } from '../../../kit/http-message.ts';
import {
  callIn,
  callMessage,
  METHOD_NOT_FOUND,
  type RpcCall,
  type RpcOutcome,
  replyIn,
  rpcError,
  showError,
  writeReply,
} from '../../../kit/json-rpc.ts';
import { readEvents } from '../../../wire/event-stream.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { HANDSHAKE_REVISIONS, META, STATELESS_REVISION } from './revisions.ts';

const clientInfo = { name: 'netget', version: version() };

/** A value as the Mcp-Name header carries it. */
function headerValue(text: string): string {
  return /^[!-~]+$/.test(text) && !text.startsWith('=?') ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}

export class Session {
  revision: string | undefined;
  #api: ApiClient;
  #endpoint: string;
  #maxBytes: number;
  #hear: (notification: RpcCall) => unknown;
  #sessionId: string | undefined;
  #lastId = 0;

  constructor(api: ApiClient, endpoint: string, maxBytes: number, hear: (notification: RpcCall) => unknown) {
    this.#api = api;
    this.#endpoint = endpoint;
    this.#maxBytes = maxBytes;
    this.#hear = hear;
  }

  /** Shakes hands, or finds that the server has only the revision with no handshake. It gives the server's name. */
  async open(): Promise<string> {
    const offer = { protocolVersion: HANDSHAKE_REVISIONS[0], capabilities: {}, clientInfo };
    const opened = await this.request('initialize', offer);
    if ('error' in opened) {
      this.revision = STATELESS_REVISION;
      const found = await this.request('server/discover', {});
      if ('error' in found) throw new PeerFault(`the server refused to start: ${showError(opened.error)}`);
      return textOr(valueAt(found.result, ['_meta', META.server, 'name']));
    }
    this.revision = HANDSHAKE_REVISIONS.find((one) => one === valueAt(opened.result, ['protocolVersion']));
    if (!this.revision) throw new PeerFault('the server chose a revision of MCP that this client does not speak');
    await this.#api.send('POST', this.#endpoint, this.#message(callMessage({ method: 'notifications/initialized' })));
    return textOr(valueAt(opened.result, ['serverInfo', 'name']));
  }

  async request(method: string, given: Fields): Promise<RpcOutcome> {
    const id = ++this.#lastId;
    const isStateless = this.revision === STATELESS_REVISION;
    const meta = { [META.revision]: this.revision, [META.capabilities]: {}, [META.client]: clientInfo };
    const params = isStateless ? { ...given, _meta: { ...meta, ...(isFields(given._meta) && given._meta) } } : given;
    const name = given.name ?? given.uri;
    const routing = {
      'Mcp-Method': headerValue(method),
      ...(typeof name === 'string' && { 'Mcp-Name': headerValue(name) }),
    };
    const message = this.#message(callMessage({ id, method, params }), isStateless ? routing : {});
    return this.#api.stream('POST', this.#endpoint, message, async (response, whole) => {
      if (response.status === 401 || response.status === 403) throw noReplyIn(response, 'access. Check bearer_token');
      if (method === 'initialize') this.#sessionId = response.headers['mcp-session-id']?.toString();
      const isStream = mediaType(response.headers['content-type']) === 'text/event-stream';
      const texts = isStream ? readEvents(response.chunks, this.#maxBytes) : [{ data: String(await whole()) }];
      for await (const { data } of texts) {
        // An event with no data only gives the stream an id.
        if (tryJson(data) === undefined) continue;
        const heard = parsedJson(data);
        const [reply, call] = [replyIn(heard), callIn(heard)];
        if (reply && (reply.id === id || ('error' in reply && !isStream))) return reply;
        if (call) await this.#take(call);
      }
      throw noReplyIn(response, `MCP reply at ${this.#endpoint}`);
    });
  }

  async close(): Promise<void> {
    this.#api.close();
    if (this.#sessionId) await this.#api.part('DELETE', this.#endpoint, this.#message(undefined));
  }

  /** The client declares no capabilities, so of a server's requests it answers only ping. */
  async #take(call: RpcCall): Promise<unknown> {
    if (call.id === undefined) return this.#hear(call);
    const outcome = call.method === 'ping' ? { result: {} } : rpcError(METHOD_NOT_FOUND, 'Method not found');
    const reply = this.#message(writeReply(outcome, JSON.stringify(call.id)));
    return this.#api.aside(0, (other) => other.send('POST', this.#endpoint, reply));
  }

  #message(body: unknown, more: Record<string, string> = {}): Message {
    const headers = {
      Accept: 'application/json, text/event-stream',
      ...(this.revision && { 'MCP-Protocol-Version': this.revision }),
      ...(this.#sessionId && { 'Mcp-Session-Id': this.#sessionId }),
      ...more,
    };
    return { headers, body };
  }
}

export function textOr(value: unknown, otherwise = ''): string {
  return typeof value === 'string' ? value : otherwise;
}
