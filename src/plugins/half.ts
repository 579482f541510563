import type { Example } from '../kit/about.ts';

/** A plugin's server or client, ready for the registry. */
export interface Half<D> {
  name: string;
  summary: string;
  keywords: string[];
  /** Such as "a server over TCP". */
  supports: string;
  examples: Example[];
  definition: D;
}
