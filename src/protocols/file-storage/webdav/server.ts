import { own } from '../../../base/json.ts';
import { shellWord } from '../../../base/text.ts';
import { escapePath, HTTP_STATUSES, pathOfUrl } from '../../../kit/files/over-http.ts';
import { emptyResponse, filesOf } from '../../../kit/files/per-request.ts';
import { fileEvents } from '../../../kit/files/vocabulary.ts';
import { loginGate, loginParams } from '../../../kit/login.ts';
import { httpParams, isHttps, overHttp } from '../../../kit/over-http.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { type FileStore, filesKind } from '../../../stores/tree/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { METHODS } from './methods.ts';

const Allow = ['OPTIONS', ...Object.keys(METHODS)].join(', ');
const events = { ...fileEvents, webdav_login: loginGate };
const params = { ...loginParams, ...httpParams };

type DavPeer = Peer<typeof events, ParamsOf<typeof params>, FileStore>;

/** The name, or undefined for a refusal. With no `users` and no handler, nobody is asked to log in. */
async function logIn(peer: DavPeer, { authorization = '' }: HttpRequest['headers']): Promise<string | undefined> {
  const pair = Buffer.from(/^Basic +(\S+)$/i.exec(authorization)?.[1] ?? '', 'base64').toString();
  const [, username, password = ''] = /^([^:]*):(.*)$/s.exec(pair) ?? [];
  if (!peer.params.users && !peer.isHandled('webdav_login')) return username ?? '';
  if (username === undefined) return undefined;
  const answer = await peer.ask('webdav_login', { username, password });
  if (!answer.ok) throw new FileError('unavailable');
  return answer.actions[0]?.type === 'accept_login' ? username : undefined;
}

async function respond(peer: DavPeer, request: HttpRequest): Promise<HttpResponse> {
  if (request.method === 'OPTIONS') return emptyResponse(200, { DAV: '1', 'MS-Author-Via': 'DAV', Allow });
  try {
    const username = await logIn(peer, request.headers);
    if (username === undefined)
      return emptyResponse(401, { 'WWW-Authenticate': 'Basic realm="files", charset="UTF-8"' });
    const method = own(METHODS, request.method);
    if (!method) return emptyResponse(405, { Allow });
    if (request.url.includes('#')) throw new PeerFault('a target has no fragment');
    return await method(Object.assign(filesOf(peer), { username }), pathOfUrl(request.url), request);
  } catch (error) {
    if (!(error instanceof FileError || error instanceof PeerFault)) throw error;
    const isMissing =
      error instanceof FileError && error.problem === 'not_folder' && /^(?:GET|HEAD|PROP|DELETE)/.test(request.method);
    const status = isMissing ? 404 : error instanceof FileError ? HTTP_STATUSES[error.problem] : 400;
    return {
      status,
      headers: { 'Content-Type': 'text/plain', ...(status === 405 && { Allow }) },
      body: Buffer.from(`${error.message}\n`),
    };
  }
}

export default defineServer({
  port: (given) => (isHttps(given) ? 443 : 80),
  params,
  checkParams: checkServerTls,
  timeouts: [30, 120],
  events,
  store: filesKind,
  stateless: true,
  listeners: [overHttp(respond, { streamsPuts: true })],
  tryWith(address, given, { path = '/' }) {
    const [name] = Object.keys(given.users ?? {});
    const url = `${isHttps(given) ? 'https' : 'http'}://${formatAddress(address)}${escapePath(String(path))}`;
    return ['curl', ...(isHttps(given) ? ['-k'] : []), ...(name ? ['-u', name === '*' ? 'name' : name] : []), url]
      .map(shellWord)
      .join(' ');
  },
});
