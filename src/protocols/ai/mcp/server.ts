// MCP's Streamable HTTP transport, with no sessions: each POST gets its reply as JSON.

import { type Fields, isFields, own, valueAt } from '../../../base/json.ts';
import { isSameSecret } from '../../../base/proofs.ts';
import { version } from '../../../base/version.ts';
import { BadMessage, decodedBody, onlyPost, typedResponse } from '../../../kit/api-message.ts';
import { bearerToken } from '../../../kit/api-server.ts';
import { curlCommand } from '../../../kit/curl.ts';
import {
  callMessage,
  INVALID_PARAMS,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  type RpcCall,
  type RpcOutcome,
  rpcError,
  serveCalls,
  writeReply,
} from '../../../kit/json-rpc.ts';
import { overHttp } from '../../../kit/over-http.ts';
import { defineServer } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { isLoopback, parseTarget } from '../../../transport/address.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { type McpPeer, params, toolChecks } from './catalogue.ts';
import { METHODS } from './methods.ts';
import { HANDSHAKE_REVISIONS, META, STATELESS_REVISION, UNSUPPORTED_REVISION } from './revisions.ts';
import { events } from './vocabulary.ts';

const JSON_TYPE = 'application/json';
const REVISIONS = [STATELESS_REVISION, ...HANDSHAKE_REVISIONS];
const capabilities = { tools: {}, resources: {}, prompts: {} };

async function answerCall(
  peer: McpPeer,
  { method, params: given = {}, id }: RpcCall,
  http: HttpRequest,
): Promise<RpcOutcome> {
  // Notifications are all housekeeping, and must not run a tool.
  if (id === undefined) return { result: {} };
  if (!isFields(given)) return rpcError(INVALID_PARAMS, 'The params must be an object');
  const { server_name, instructions } = peer.params;
  const serverInfo = { name: server_name, version: version() };
  if (method === 'initialize') {
    const protocolVersion = HANDSHAKE_REVISIONS.find((one) => one === given.protocolVersion) ?? HANDSHAKE_REVISIONS[0];
    return { result: { protocolVersion, capabilities, serverInfo, instructions } };
  }
  const requested = valueAt(given, ['_meta', META.revision]) ?? http.headers['mcp-protocol-version'];
  if (requested !== undefined && !REVISIONS.includes(requested as string))
    return rpcError(UNSUPPORTED_REVISION, 'Unsupported protocol version', { supported: REVISIONS, requested });
  const outcome =
    method === 'server/discover'
      ? { result: { supportedVersions: REVISIONS, capabilities, instructions } }
      : ((await own(METHODS, method)?.(peer, given, http)) ?? rpcError(METHOD_NOT_FOUND, 'Method not found'));
  if (requested !== STATELESS_REVISION || 'error' in outcome) return outcome;
  // An update may change any list, so nothing is to be cached.
  const caching = /\/(?:list|read|discover)$/.test(method) && { ttlMs: 0, cacheScope: 'private' };
  const envelope = { resultType: 'complete', ...caching, _meta: { [META.server]: serverInfo } };
  return { result: { ...(outcome.result as Fields), ...envelope } };
}

/** A web page can point its own name at this machine, and then only its Origin gives it away. */
function admit({ params: { allowed_origins, bearer_token } }: McpPeer, http: HttpRequest): void {
  const { origin } = http.headers;
  if (origin !== undefined && !allowed_origins?.includes(origin) && !isLoopback(parseTarget(origin, 0)?.host ?? ''))
    throw new BadMessage(403, 'This origin is not allowed');
  if (bearer_token && !isSameSecret(bearerToken(http), bearer_token))
    throw new BadMessage(401, 'A bearer token is needed');
}

async function respond(peer: McpPeer, http: HttpRequest): Promise<HttpResponse> {
  try {
    admit(peer, http);
    if (http.method !== 'POST') return onlyPost();
    let isUnsupported = false;
    const served = await serveCalls(decodedBody(http, peer.params.max_body_bytes), peer.signal, async (call) => {
      const outcome = await answerCall(peer, call, http);
      isUnsupported ||= 'error' in outcome && outcome.error.code === UNSUPPORTED_REVISION;
      return outcome;
    });
    if (!served.text) return typedResponse(202, undefined);
    return typedResponse(served.isMalformed || isUnsupported ? 400 : 200, JSON_TYPE, served.text);
  } catch (error) {
    if (!(error instanceof BadMessage)) throw error;
    const challenge = error.status === 401 ? { 'WWW-Authenticate': 'Bearer' } : undefined;
    return typedResponse(error.status, JSON_TYPE, writeReply(rpcError(INVALID_REQUEST, error.message)), challenge);
  }
}

export default defineServer({
  port: 8000,
  params,
  checkParams: checkServerTls,
  preparation: toolChecks,
  timeouts: [30, 120],
  events,
  stateless: true,
  listeners: [overHttp(respond)],
  tryWith(address, given) {
    const login = given.bearer_token ? ['-H', 'Authorization: Bearer TOKEN'] : [];
    return curlCommand(address, given, '/mcp', [
      ...login,
      '--json',
      JSON.stringify(callMessage({ id: 1, method: 'tools/list' })),
    ]);
  },
});
