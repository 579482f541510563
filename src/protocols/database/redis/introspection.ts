// What the server says of itself: INFO, CONFIG GET and COMMAND.
import { type Definition, NO_KEYS, wrongArity } from '../../../stores/keys/commands/command.ts';
import { COMMANDS, keysOf } from '../../../stores/keys/commands/table.ts';
import { compileGlob } from '../../../stores/keys/glob.ts';
import { MAX_STRING_BYTES } from '../../../stores/keys/keyspace.ts';
import { type Bytes, fail, mapOf, type Reply, setOf, status } from '../../../stores/keys/reply.ts';
import { DATABASES } from '../../../stores/keys/store.ts';
import { unknownSubcommand, VERSION } from './connection-commands.ts';
import { housekeeping, type Session, type SessionCommands } from './session.ts';

type Listed = Pick<Definition, 'arity'> & Partial<Pick<Definition, 'keys' | 'effect'>>;

const FLAGS = { reads: ['readonly'], writes: ['write'], grows: ['write', 'denyoom'] };

function inUnits(bytes: number): string {
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(2)}K` : `${(bytes / 2 ** 20).toFixed(2)}M`;
}

function info({ store, all }: Session, asked: Bytes[]): Reply {
  const uptime = Math.floor((store.now - store.startedAt) / 1000);
  const filled = store.databases.filter(({ size }) => size > 0);
  const sections = {
    Server: {
      redis_version: VERSION,
      redis_mode: 'standalone',
      arch_bits: 64,
      uptime_in_seconds: uptime,
      uptime_in_days: Math.floor(uptime / 86_400),
    },
    Clients: { connected_clients: all.size, blocked_clients: [...all].filter(({ blocked }) => blocked).length },
    Memory: {
      used_memory: store.usedBytes,
      used_memory_human: inUnits(store.usedBytes),
      maxmemory: store.maxBytes,
      maxmemory_human: inUnits(store.maxBytes),
      maxmemory_policy: 'noeviction',
    },
    Persistence: { loading: 0, rdb_changes_since_last_save: store.changes, aof_enabled: 0 },
    Stats: {
      evicted_keys: 0,
      pubsub_channels: store.channels.rolls.channel.size,
      pubsub_patterns: store.channels.rolls.pattern.size,
    },
    Replication: { role: 'master', connected_slaves: 0 },
    Cluster: { cluster_enabled: 0 },
    Keyspace: Object.fromEntries(
      filled.map((db) => [`db${db.index}`, `keys=${db.size},expires=${db.expiring},avg_ttl=0`]),
    ),
  };
  const wanted = new Set(asked.map((name) => name.toLowerCase()));
  const whole = asked.length === 0 || ['all', 'default', 'everything'].some((name) => wanted.has(name));
  const text = Object.entries(sections)
    .filter(([title]) => whole || wanted.has(title.toLowerCase()))
    .map(([title, facts]) => [`# ${title}`, ...Object.entries(facts).map((fact) => fact.join(':')), ''].join('\r\n'))
    .join('\r\n');
  return { kind: 'verbatim', text };
}

function config({ store, peer }: Session, [, ...patterns]: Bytes[]): Reply {
  if (patterns.length === 0) wrongArity('config|get');
  const limits = peer.params as Record<string, unknown>;
  const settings = {
    appendonly: 'no',
    'cluster-enabled': 'no',
    databases: DATABASES,
    maxclients: limits.max_connections,
    maxmemory: store.maxBytes,
    'maxmemory-policy': 'noeviction',
    'notify-keyspace-events': '',
    'proto-max-bulk-len': MAX_STRING_BYTES,
    save: '',
    timeout: limits.idle_timeout_secs,
  };
  const names = new Set(
    patterns.flatMap((pattern) => Object.keys(settings).filter(compileGlob(pattern.toLowerCase()))),
  );
  return mapOf(Object.entries(settings).flatMap(([name, value]) => (names.has(name) ? [name, String(value)] : [])));
}

function command(own: ReadonlyMap<string, Listed>, [word = 'INFO', ...args]: Bytes[]): Reply {
  const all = new Map<string, Listed>([...COMMANDS, ...own]);
  const describe = (name: Bytes): Reply => {
    const known = all.get(name.toUpperCase());
    if (!known) return null;
    const flags = setOf(known.effect ? FLAGS[known.effect].map(status) : []);
    return [name.toLowerCase(), known.arity, flags, ...(known.keys ?? NO_KEYS), ...[[], [], [], []].map(setOf)];
  };
  switch (word.toUpperCase()) {
    case 'INFO':
      return (args.length > 0 ? args : [...all.keys()]).map(describe);
    case 'COUNT':
      return all.size;
    case 'LIST':
      return [...all.keys()].map((name) => name.toLowerCase());
    case 'DOCS':
      return mapOf([]);
    case 'GETKEYS': {
      const { keys = NO_KEYS } = all.get(args[0]?.toUpperCase() ?? '') ?? fail('Invalid command specified');
      return keys[0] === 0 ? fail('The command has no key arguments') : keysOf({ keys }, args.slice(1));
    }
    default:
      return unknownSubcommand('COMMAND', word);
  }
}

/** `own` gives the commands that are not the store's. */
export function introspection(own: () => ReadonlyMap<string, Listed>): SessionCommands {
  return {
    // A bare INFO before any other request is a driver's check that the server is ready.
    INFO: { arity: -1, housekeeping: ({ hasAsked }, args) => !hasAsked && args.length === 0, run: info },
    CONFIG: { arity: -2, housekeeping: false, lacks: ([word = 'GET']) => word.toUpperCase() !== 'GET', run: config },
    COMMAND: housekeeping(-1, (_, args) => command(own(), args)),
  };
}
