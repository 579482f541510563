// What both SAML servers do with a request that they cannot serve.
import type { HttpResponse } from '../../transport/http-server.ts';
import { PeerFault } from '../../wire/fault.ts';
import { problemPage } from '../identity/pages.ts';
import { Refused } from '../identity/visit.ts';

/** A refused message is logged too, since its sender is seldom the one who can mend it. */
export async function orProblemPage(
  peer: { warn(message: string): void },
  faultStatus: number,
  respond: () => Promise<HttpResponse>,
): Promise<HttpResponse> {
  try {
    return await respond();
  } catch (error) {
    if (error instanceof Refused) return problemPage(error);
    if (!(error instanceof PeerFault)) throw error;
    peer.warn(`refused a SAML message: ${error.message}`);
    return problemPage({ status: faultStatus, message: `The SAML message is refused: ${error.message}` });
  }
}
