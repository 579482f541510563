// The choice of a broadcast network's designated router and its backup (RFC 2328 section 9.4).
import { ipv4Number } from '../../../wire/addresses.ts';
import { NOBODY } from './packets.ts';

/** Both are interface addresses. */
interface Leaders {
  designated: string;
  backup: string;
}

/** A router, with the leaders that it names. */
export interface Voter extends Leaders {
  routerId: string;
  address: string;
  priority: number;
}

function count(voters: readonly Voter[]): Leaders {
  const ranked = voters
    .filter(({ priority }) => priority > 0)
    .sort((a, b) => b.priority - a.priority || ipv4Number(b.routerId) - ipv4Number(a.routerId));
  const others = ranked.filter(({ designated, address }) => designated !== address);
  const backup = (others.find((one) => one.backup === one.address) ?? others[0])?.address ?? NOBODY;
  return { designated: ranked.find((one) => one.designated === one.address)?.address ?? backup, backup };
}

export function elect(self: Voter, neighbors: readonly Voter[]): Leaders {
  const first = count([self, ...neighbors]);
  const changes = (role: keyof Leaders): boolean => (first[role] === self.address) !== (self[role] === self.address);
  return changes('designated') || changes('backup') ? count([{ ...self, ...first }, ...neighbors]) : first;
}
