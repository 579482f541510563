import { createSecureContext, type SecureContext } from 'node:tls';
import type { Identity } from './ca-files.ts';

/** Issued certificates that are kept. The oldest makes way. */
export const MAX_ISSUED = 256;
const HOST_NAME = /^(?=.{1,253}$)[\w-]{1,63}(?:\.[\w-]{1,63})*$/;

export interface NamedCertificates {
  /** By lower-case name. `*.example.test` stands for one label. */
  given: ReadonlyMap<string, Identity>;
  /** Makes a certificate for any other name. */
  issue?(name: string): Promise<Identity>;
}

/** Finds the certificate for the name that a client asks for (SNI), or undefined for the default one. */
export function certificatesByName(
  { given, issue }: NamedCertificates,
  clientCa: string | undefined,
): (name: string) => Promise<SecureContext | undefined> {
  // The context that a name selects is also the one that checks the client's certificate.
  const contextOf = (identity: Identity): SecureContext => createSecureContext({ ...identity, ca: clientCa });
  const fixed = new Map([...given].map(([name, identity]) => [name, contextOf(identity)]));
  const issued = new Map<string, Promise<SecureContext>>();
  return async (asked) => {
    const name = asked.toLowerCase();
    if (!HOST_NAME.test(name)) return undefined;
    const known = fixed.get(name) ?? fixed.get(name.replace(/^[^.]+/, '*')) ?? issued.get(name);
    if (known || !issue) return known;
    const context = issue(name).then(contextOf);
    context.catch(() => issued.delete(name));
    issued.set(name, context);
    if (issued.size > MAX_ISSUED) issued.delete(issued.keys().next().value as string);
    return context;
  };
}
