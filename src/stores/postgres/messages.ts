// What netget and the PGlite process say to each other.

export interface ProcessSetup {
  /** Holds the database, and is removed when netget is gone. */
  folder: string;
  /** Where an empty database is kept between runs, since making one takes seconds. */
  cacheFolder: string;
  maxBytes: number;
}

/** A failure ends the process. */
export type FromPostgres = { bytes: Uint8Array } | { failure: string; code: string };

export const SERVER_VERSION = '19.0';
export const MAX_RESULT_BYTES = 64 * 1024 * 1024;
export const MAX_MEMORY_BYTES = 1536 * 1024 * 1024;
