import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, messageOf } from '../base/errors.ts';
import { LineFile } from '../base/line-file.ts';
import { clip, formatSize, oneLine } from '../base/text.ts';

export const OUTPUT_NAME = /^[\w-]{1,64}$/;
const MAX_NAMES = 16;
const MAX_FILE_BYTES = 64_000_000;
const MAX_ENTRY_LENGTH = 65_536;
const MAX_SAME_SECOND = 1_000;

interface Output {
  /** Absent when it could not be made. */
  file?: LineFile;
  bytes: number;
}

interface Owned {
  outputs: Map<string, Output>;
  /** What has been reported, so that a peer cannot flood the operator with it. */
  reported: Set<string>;
}

/** The files that `append_to_log` writes. A failure costs entries and is reported, and never throws. */
export class OutputLogs {
  #folder: string;
  #report: (message: string) => void;
  #maxFileBytes: number;
  #owners = new Map<string, Owned>();
  #closing = new Set<Promise<void>>();
  #isClosed = false;

  constructor(folder: string, report: (message: string) => void, maxFileBytes: number = MAX_FILE_BYTES) {
    this.#folder = folder;
    this.#report = report;
    this.#maxFileBytes = maxFileBytes;
  }

  append(owner: string, name: string, content: string): void {
    if (this.#isClosed) return;
    const owned = this.#owners.get(owner) ?? { outputs: new Map(), reported: new Set() };
    this.#owners.set(owner, owned);
    const problem = this.#write(owned.outputs, name, content);
    if (problem === undefined || owned.reported.has(problem)) return;
    owned.reported.add(problem);
    this.#report(`${owner}: ${problem}`);
  }

  async release(owner: string): Promise<void> {
    const outputs = [...(this.#owners.get(owner)?.outputs.values() ?? [])];
    this.#owners.delete(owner);
    const closed = Promise.all(outputs.map(({ file }) => file?.close())).then(() => {});
    this.#closing.add(closed);
    await closed.finally(() => this.#closing.delete(closed));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#closing, ...[...this.#owners.keys()].map((owner) => this.release(owner))]);
  }

  /** Gives the reason when the entry is dropped. */
  #write(outputs: Map<string, Output>, name: string, content: string): string | undefined {
    if (!OUTPUT_NAME.test(name)) return "a log's name must be 1 to 64 letters, digits, _ or -. The entry is dropped.";
    let output = outputs.get(name);
    if (!output) {
      if (outputs.size >= MAX_NAMES) return `it has ${MAX_NAMES} logs already. Entries for further ones are dropped.`;
      output = { bytes: 0 };
      outputs.set(name, output);
      try {
        output.file = this.#create(name);
      } catch (error) {
        return `entries for the log ${name} are dropped. ${messageOf(error)}`;
      }
    }
    const line = oneLine(clip(content, MAX_ENTRY_LENGTH));
    output.bytes += Buffer.byteLength(line) + 1;
    if (output.bytes > this.#maxFileBytes) {
      return `the log ${name} has reached ${formatSize(this.#maxFileBytes)}. Further entries are dropped.`;
    }
    output.file?.write(line);
    return undefined;
  }

  #create(name: string): LineFile {
    mkdirSync(this.#folder, { recursive: true });
    const time = new Date().toISOString().slice(0, 19).replace(/\D/g, '_');
    for (let attempt = 1; ; attempt++) {
      const path = join(this.#folder, `netget_${name}_${time}${attempt > 1 ? `-${attempt}` : ''}.log`);
      try {
        return new LineFile(path, this.#report, { flags: 'ax' });
      } catch (error) {
        if (codeOf(error) !== 'EEXIST' || attempt === MAX_SAME_SECOND) throw error;
      }
    }
  }
}
