import type { Fields } from '../base/json.ts';
import type { Action } from './vocabulary.ts';

export type Role = 'server' | 'client';
export const MATURITIES = ['experimental', 'beta', 'stable'] as const;
export type Maturity = (typeof MATURITIES)[number];

/**
 * A server and its peer. The docs show each example, the conformance suite runs it,
 * and the planner shows it to the model. Small models copy what they see, so use obvious placeholders.
 */
export interface Example {
  server: {
    /** For a protocol that lacks this role: the one whose server stands in. `client` has the same. */
    protocol?: string;
    /** It is empty where there is only a client to show. */
    sentence: string;
    /** With none, the model answers each event and the sentence is its instruction. */
    event_handlers?: { event_pattern: string; match?: Fields; handler: Fields }[];
    startup_params?: Fields;
  };
  client?: {
    protocol?: string;
    sentence: string;
    steps: Action[];
    startup_params?: Fields;
    allow_targets?: string[] /** For a client on an interface that talks to one host. */;
    remote_addr?: string;
  };
  /** What a peer writes, in a protocol that has no client. */
  input?: string;
  /** Part of what the client prints, or of what that peer reads. */
  prints?: string;
}

/** What is said about a protocol. A running instance does not load it. */
export interface About {
  summary: string;
  /** Phrases that mean this protocol in a sentence, besides its name. */
  keywords: string[];
  /** Other names, each with the startup parameters that it stands for. */
  aliases?: Record<string, Fields>;
  /** The program whose name and a host, at the start of a sentence, mean this client. */
  command?: string;
  /** It carries any format, so it yields to every other protocol that a sentence names. */
  generic?: boolean;
  /** Its name is an ordinary word too. That counts only where it reads as a protocol's, and yields to other protocols. */
  everyday?: boolean;
  /** For a protocol with no host or port: the startup parameter that a path in a sentence is for, or true. */
  local?: string | true;
  /**
   * It runs on a Bluetooth controller that the operator names: a server's `hci`, or a client's remote_addr. In a sentence
   * that names one, its keywords count without their leading "ble". The suites that need a port pass it over.
   */
  needsController?: boolean;
  /** The startup parameter that a file in a sentence is for, such as a schema, and how such a file's name ends. */
  reads?: { param: string; endings: string[]; isNeeded?: boolean };
  /** A regular expression for a line of a file that is written for this protocol, so that naming the file is enough. */
  fileMark?: string;
  /** The path of a client's URL is part of its address, and not something to ask for. */
  addressHasPath?: boolean;
  /** A client's parameter for a file that holds its address. The client's remote_addr is then that parameter's name. */
  addressFile?: string;
  /** A model is not offered it for a sentence that names no protocol. */
  onlyByName?: boolean;
  /** An example of sending every two minutes, where the planner could not make one from a text field alone. */
  task?: { sentence: string; action: Action };
  /** It leads on to other hosts, so those that a sentence lets through go in `allow_targets`. */
  reachesTargets?: boolean;
  /** Its rules may send things on, so the hosts that a sentence forwards to go in `allow_targets`. */
  forwardsByRule?: boolean;
  /** It tells of other services, so a port in a sentence is its own only straight after its name or after "listen". */
  namesPorts?: boolean;
  /** The code that a bare server answers with. A sentence that asks for just that needs no rule for it. */
  byDefault?: string;
  /** It agrees on new keys for each connection, so its recorded bytes work only up to there. Tests then use its client. */
  encrypts?: boolean;
  /** For tests: the server hangs up after one request. */
  oneRequest?: boolean;
  /** For tests: sending the last message of its example again makes no second event. */
  unrepeatable?: boolean;
  /** For tests: the server answers a connection at once, and hangs up. */
  readsNothing?: boolean;
  /** For tests: the server sends nothing, so only its journal shows that a request came. */
  neverReplies?: boolean;
  /** Its client talks to another kind of server, so the suites that pair the two pass it over, and it has tests of its own. */
  unpaired?: boolean;
  supports: string[];
  lacks: string[];
  /** Paragraphs for the protocol's page. */
  notes?: string[];
  /** The independent programs that each role passes with in the interop suite. Maturity follows from them. */
  peers: Partial<Record<Role, string[]>>;
  examples: Example[];
}

/** What the registry's index repeats, so that a sentence is read without loading any protocol. */
export const HINTS = [
  'keywords',
  'aliases',
  'command',
  'generic',
  'everyday',
  'forwardsByRule',
  'local',
  'needsController',
  'reads',
  'fileMark',
  'addressHasPath',
  'addressFile',
  'onlyByName',
  'reachesTargets',
  'namesPorts',
] as const;

/** A handler with fixed actions, for examples. */
export function rule(event: string, match: Fields | undefined, ...actions: Action[]): Handler {
  return { event_pattern: event, ...(match && { match }), handler: { type: 'static', actions } };
}

/** A resident JavaScript handler, for examples. */
export function script(event: string, match: Fields | undefined, code: string): Handler {
  const handler = { type: 'script', language: 'javascript', resident: true, code };
  return { event_pattern: event, ...(match && { match }), handler };
}

type Handler = NonNullable<Example['server']['event_handlers']>[number];
