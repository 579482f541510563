// Reads the one kubeconfig that a client is given. It runs no plugin, and reads no file outside that one's folder.
import { dirname, resolve } from 'node:path';
import type { Path } from '../../../base/errors.ts';
import { type Fields, own } from '../../../base/json.ts';
import { readSource, sourceFault } from '../../../base/source.ts';
import { documentsIn } from '../../../base/source-documents.ts';
import { choices } from '../../../base/suggest.ts';
import { fromGivenSource, isBeside, isFileName } from '../../../kit/given-source.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import { parseTarget } from '../../../transport/address.ts';
import type { Identity } from '../../../transport/ca-files.ts';
import { listAt, textAt } from './kinds.ts';

interface Access {
  server: string;
  namespace: string | undefined;
  authorization: string | undefined;
  identity: Identity | undefined;
  /** As the client's own parameters name them. */
  tls: { custom_ca_cert_pem?: string; accept_invalid_certs?: boolean; server_name?: string };
}

interface Section {
  path: Path;
  fields: Fields;
}

export function readKubeconfig(given: string, wanted: string | undefined): Promise<Access> {
  return fromGivenSource('kubeconfig', given, async (source) => {
    const [document] = await documentsIn(source);
    if (!document) throw sourceFault(source, 1, 'it is empty');
    const { value, fault } = document;
    const section = (what: string, name: string, from: Path): Section => {
      const entries = listAt(value, `${what}s`);
      const index = entries.findIndex((entry) => textAt(entry, 'name') === name);
      const known = entries.map((entry) => textAt(entry, 'name'));
      if (index < 0) throw fault(from, `there is no ${what} "${name}". ${choices(name, known)}`);
      return { path: [`${what}s`, index, what], fields: fieldsOf(entries[index]?.[what]) };
    };
    const fileOf = async ({ path, fields }: Section, name: string): Promise<string | undefined> => {
      const written = textAt(fields, name);
      if (!written) return undefined;
      const file = resolve(dirname(given), written);
      if (isFileName(given) && (await isBeside(file, given))) return (await readSource(file, written)).text;
      throw fault(
        [...path, name],
        `${name} is outside the kubeconfig's folder. "kubectl config view --flatten" puts it inside`,
      );
    };
    const pemOf = async (from: Section, name: string): Promise<string | undefined> =>
      Buffer.from(textAt(from.fields, `${name}-data`), 'base64').toString() || fileOf(from, name);
    const context = section('context', wanted ?? textAt(value, 'current-context'), ['current-context']);
    const named = (what: string): Section => section(what, textAt(context.fields, what), [...context.path, what]);
    const [cluster, user] = [named('cluster'), context.fields.user ? named('user') : { path: [], fields: {} }];
    for (const [{ path, fields }, name] of [
      [user, 'exec'],
      [user, 'auth-provider'],
      [user, 'as'],
      [cluster, 'proxy-url'],
    ] as const)
      if (own(fields, name))
        throw fault(
          [...path, name],
          `${name} is never used. Give a token or a client certificate, and a direct address`,
        );
    const server = textAt(cluster.fields, 'server');
    if (!parseTarget(server, 443)) throw fault([...cluster.path, 'server'], 'server must be a URL');
    const token = (textAt(user.fields, 'token') || (await fileOf(user, 'tokenFile')))?.trim();
    if (token && !/^[!-~]+$/.test(token)) throw fault([...user.path, 'token'], 'a token must be printable ASCII');
    const login =
      user.fields.username && Buffer.from(`${textAt(user.fields, 'username')}:${textAt(user.fields, 'password')}`);
    const [cert, key] = [await pemOf(user, 'client-certificate'), await pemOf(user, 'client-key')];
    if (!cert !== !key) throw fault(user.path, 'a client certificate and its key go together');
    return {
      server,
      namespace: textAt(context.fields, 'namespace') || undefined,
      authorization: token ? `Bearer ${token}` : login ? `Basic ${(login as Buffer).toString('base64')}` : undefined,
      identity: cert && key ? { cert, key } : undefined,
      tls: {
        custom_ca_cert_pem: await pemOf(cluster, 'certificate-authority'),
        accept_invalid_certs: cluster.fields['insecure-skip-tls-verify'] === true,
        server_name: textAt(cluster.fields, 'tls-server-name') || undefined,
      },
    };
  });
}
