export const MAX_MEMORY_LENGTH = 65_536;

/** Notes that last between events. */
export class Memory {
  text = '';

  /** Adds a line. Past the limit, the oldest lines go. */
  append(line: string): void {
    const text = this.text ? `${this.text}\n${line}` : line;
    const excess = text.length - MAX_MEMORY_LENGTH;
    this.text = excess > 0 ? text.slice(text.indexOf('\n', excess - 1) + 1 || excess) : text;
  }
}
