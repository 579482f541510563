// One HTTP request that goes through a proxy: it is passed on, denied, or answered in its host's place.
import { Readable } from 'node:stream';
import { FieldError, messageOf } from '../../base/errors.ts';
import { type Address, formatAddress, parseTarget, type Target } from '../../transport/address.ts';
import type { HttpRequest, HttpResponse } from '../../transport/http-server.ts';
import { describeMessage, endToEnd } from '../http-message.ts';
import { encodeReply, REFUSALS, type Reply } from '../http-reply.ts';
import { describeTarget, withoutOrigin } from '../http-request.ts';
import { limitsOf } from '../server.ts';
import { hostHeader, httpOrigin } from '../to-http.ts';
import type { ProxyPeer } from './vocabulary.ts';

export const BAD_GATEWAY: Reply = { status: 502, body: 'Bad Gateway\n' };

export function forbidden(reason = 'Forbidden\n'): Reply {
  return { status: 403, body: reason };
}

/** The target in the one spelling that rules and `allow_targets` see, so that 0x7f.1 cannot pass for another host. */
export function targetOf(text: string, scheme = ''): Target | undefined {
  const given = parseTarget(text);
  const origin = given && `http://${formatAddress(given)}`;
  if (!given || !URL.canParse(String(origin))) return undefined;
  const host = new URL(String(origin)).hostname.replace(/^\[|\]$|\.$/g, '');
  const [, high, low] = /^::ffff:(\w+):(\w+)$/.exec(host) ?? [];
  const mapped = high && low && Buffer.from(high.padStart(4, '0') + low.padStart(4, '0'), 'hex').join('.');
  return { ...given, scheme: given.scheme || scheme, host: mapped || host };
}

/** Whatever a handler says, only the operator can allow a target. */
export function isReachable(peer: ProxyPeer, target: Address): boolean {
  const mayReach = peer.mayReach(target);
  if (!mayReach) peer.warn(`${formatAddress(target)} is not in allow_targets, so it is denied`);
  return mayReach;
}

function passedOn(headers: HttpRequest['headers']): HttpResponse['headers'] {
  const named = (headers.connection ?? '').toLowerCase().split(/\s*,\s*/);
  const kept = Object.entries(endToEnd(headers)).filter(([name]) => !named.includes(name));
  return Object.fromEntries(kept) as HttpResponse['headers'];
}

async function forward(
  peer: ProxyPeer,
  target: Target,
  { method, url, headers, body }: HttpRequest,
): Promise<HttpResponse> {
  const { signal } = peer;
  const params = {
    max_body_bytes: peer.params.max_body_bytes,
    reply_timeout_secs: limitsOf(peer.params).idleMs / 1000,
  };
  const origin = httpOrigin({ target, params, signal }, target);
  const close = (): void => {
    signal.removeEventListener('abort', close);
    origin.close();
  };
  signal.addEventListener('abort', close);
  try {
    const outgoing = {
      method,
      path: withoutOrigin(url),
      headers: { Host: hostHeader(target), ...passedOn(headers) },
      body,
    };
    const response = await origin.stream(outgoing);
    if (response.status < 200) throw new Error(`its status is ${response.status}`);
    const length = response.headers['content-length'];
    return {
      status: response.status,
      headers: passedOn(response.headers),
      body: Readable.from(response.chunks, { objectMode: false }).on('close', close),
      length: length === undefined ? undefined : Number(length),
    };
  } catch (error) {
    close();
    if (!signal.aborted) peer.warn(`cannot reach ${formatAddress(target)}: ${messageOf(error)}`);
    return encodeReply(BAD_GATEWAY);
  }
}

export async function answerRequest(
  peer: ProxyPeer,
  target: Target,
  request: HttpRequest,
  username?: string,
): Promise<HttpResponse> {
  const { 'proxy-authorization': _login, ...headers } = request.headers;
  const fields = {
    method: request.method,
    host: target.host,
    port: target.port,
    ...describeTarget(request.url),
    url: `${target.scheme}://${hostHeader(target)}${withoutOrigin(request.url)}`,
    username,
    ...describeMessage(headers, request.body),
  };
  const answer = await peer.ask('proxy_request', fields, {
    store: () => [{ type: isReachable(peer, target) ? 'allow_target' : 'deny_target' }],
    check({ type }) {
      if (type === 'answer_tunnel' || type === 'intercept_http')
        throw new FieldError(['type'], `${type} is only for CONNECT`);
    },
    bytes: request.body.length,
  });
  if (!answer.ok) return encodeReply(REFUSALS[answer.reason]);
  const [step] = answer.actions;
  if (step?.type === 'send_http_response') return encodeReply(step);
  if (step?.type === 'allow_target' && isReachable(peer, target)) return forward(peer, target, request);
  return encodeReply(forbidden(step?.type === 'deny_target' ? step.reason : undefined));
}
