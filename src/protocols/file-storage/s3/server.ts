import { shellWord } from '../../../base/text.ts';
import { decodedPath } from '../../../kit/files/over-http.ts';
import { filesOf, xmlResponse } from '../../../kit/files/per-request.ts';
import { fileEvents } from '../../../kit/files/vocabulary.ts';
import { loginGate, loginParams, passwordFor } from '../../../kit/login.ts';
import { httpParams, isHttps, overHttp } from '../../../kit/over-http.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { type FileStore, filesKind } from '../../../stores/tree/store.ts';
import { formatAddress } from '../../../transport/address.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { type Call, fields } from './call.ts';
import { asS3Error, S3Error } from './errors.ts';
import { type Claim, claimOf } from './login.ts';
import { uploadsIn } from './multipart.ts';
import { operationFor } from './operations.ts';

const events = {
  ...fileEvents,
  s3_login: { ...loginGate, about: 'A request comes with an access key as its username, or with none.' },
};
const params = {
  users: loginParams.users.describe(
    'Access keys and their secrets. A null secret accepts any, and * stands for all others and for no key.',
  ),
  ...httpParams,
};

type S3Peer = Peer<typeof events, ParamsOf<typeof params>, FileStore>;

/** With no `users` and no handler, any key will do, and so will none. */
async function admit(peer: S3Peer, claim: Claim | undefined): Promise<Call['signer']> {
  const { users } = peer.params;
  if (!users && !peer.isHandled('s3_login')) return undefined;
  const username = claim?.accessKey ?? '';
  const secret = passwordFor(users ?? {}, username);
  const answer = await peer.ask(
    's3_login',
    { username, password: '' },
    { proves: (one) => claim?.proves(one) ?? false },
  );
  if (!answer.ok) throw new FileError('unavailable');
  if (answer.actions[0]?.type !== 'accept_login') {
    if (!claim || !users) throw new S3Error(403, 'AccessDenied', 'Access Denied');
    throw secret === undefined
      ? new S3Error(403, 'InvalidAccessKeyId', 'The access key does not exist')
      : new S3Error(403, 'SignatureDoesNotMatch', 'The signature does not match. Check your secret key');
  }
  claim?.checkTerms();
  return typeof secret === 'string' ? { secret, seed: claim?.seed } : undefined;
}

async function respond(peer: S3Peer, request: HttpRequest): Promise<HttpResponse> {
  try {
    const hosted = /^([a-z\d.-]+?)(?<!^s3)(?:\.s3)?\.localhost(?::\d+)?$/.exec(request.headers.host ?? '')?.[1];
    const resource = `${hosted ? `/${hosted}` : ''}${request.url.replace(/\?.*/s, '')}`;
    const [, bucket = '', key = ''] = /^\/([^/]*)\/?(.*)$/s.exec(decodedPath(resource)) ?? [];
    const query = new URLSearchParams(/\?(.*)/s.exec(request.url)?.[1]);
    const claim = claimOf(request, query, resource);
    const signer = await admit(peer, claim);
    const files = Object.assign(filesOf(peer), { username: claim?.accessKey ?? '' });
    const call = { request, query, files, bucket, key, signer };
    // Abandoned parts give their space back before a write needs it.
    if (request.method === 'PUT') uploadsIn(files.store);
    return await operationFor(call)(call);
  } catch (error) {
    const { status, code, message } = asS3Error(error);
    return xmlResponse(status, `<Error>${fields({ Code: code, Message: message })}</Error>`);
  }
}

export default defineServer({
  port: 9000,
  params,
  checkParams: checkServerTls,
  timeouts: [30, 120],
  events,
  store: filesKind,
  stateless: true,
  listeners: [overHttp(respond, { streamsPuts: true })],
  tryWith(address, given, { path }) {
    const url = `${isHttps(given) ? 'https' : 'http'}://${formatAddress(address)}`;
    const flags = [...(isHttps(given) ? ['--no-verify-ssl'] : []), ...(given.users ? [] : ['--no-sign-request'])];
    return ['aws', '--endpoint-url', url, ...flags, 's3', ...(path ? ['cp', `s3:/${path}`, '-'] : ['ls'])]
      .map(shellWord)
      .join(' ');
  },
});
