import { graphemes, widthOf } from './cells.ts';
import { MAX_INPUT_LENGTH } from './keys.ts';

/** Enough to hold any one character, however many marks it has. */
const NEARBY = 64;
const TAB = '  ';

export interface Layout {
  lines: string[];
  /** Where the cursor is among them. */
  row: number;
  column: number;
}

/** The text that is being typed, with readline's keys. */
export class Editor {
  text = '';
  cursor = 0;
  #killed = '';
  /** Frames are drawn all the time, and the input seldom changes between two. */
  #laidOut: { text: string; shape: string; layout: Layout } | undefined;

  set(text: string): void {
    this.text = text;
    this.cursor = text.length;
  }

  /** False, with nothing changed, if the text would grow too long. */
  insert(text: string): boolean {
    if (this.text.length + text.length > MAX_INPUT_LENGTH) return false;
    this.text = this.text.slice(0, this.cursor) + text + this.text.slice(this.cursor);
    this.cursor += text.length;
    return true;
  }

  /** False for a key that is not the editor's, and for Up and Down at the first and the last line. */
  press(name: string): boolean {
    const before = this.text.slice(0, this.cursor);
    const after = this.text.slice(this.cursor);
    const left = this.cursor - (graphemes(before.slice(-NEARBY)).at(-1)?.length ?? 0);
    const right = this.cursor + (graphemes(after.slice(0, NEARBY))[0]?.length ?? 0);
    const start = before.lastIndexOf('\n') + 1;
    const end = this.cursor + `${after}\n`.indexOf('\n');
    const wordLeft = this.cursor - Number(/[\p{L}\p{N}]*[^\p{L}\p{N}]*$/u.exec(before.slice(-NEARBY * 4))?.[0].length);
    const wordRight = this.cursor + Number(/^[^\p{L}\p{N}]*[\p{L}\p{N}]*/u.exec(after)?.[0].length);
    const moves: [names: string[], to: number][] = [
      [['left', 'ctrl+b'], left],
      [['right', 'ctrl+f'], right],
      [['home', 'ctrl+a'], start],
      [['end', 'ctrl+e'], end],
      [['alt+b', 'alt+left', 'ctrl+left'], wordLeft],
      [['alt+f', 'alt+right', 'ctrl+right'], wordRight],
    ];
    const cuts: typeof moves = [
      [['backspace', 'shift+backspace', 'ctrl+h'], left],
      [['delete', 'ctrl+d'], right],
      [['ctrl+u'], start],
      [['ctrl+k'], end === this.cursor ? right : end],
      [['alt+backspace', 'ctrl+backspace'], wordLeft],
      [['alt+d', 'ctrl+delete'], wordRight],
    ];
    const move = moves.find(([names]) => names.includes(name));
    const cut = cuts.findIndex(([names]) => names.includes(name));
    if (move) this.cursor = move[1];
    else if (cut >= 0) this.#cut(Number(cuts[cut]?.[1]), cut > 1);
    else if (name === 'ctrl+y') this.insert(this.#killed);
    else if (name === 'shift+enter' || name === 'alt+enter' || name === 'ctrl+j' || name === 'ctrl+enter')
      this.insert('\n');
    else if (name === 'up' && start > 0)
      this.#moveToLine(before.slice(0, start - 1).lastIndexOf('\n') + 1, before.slice(start));
    else if (name === 'down' && end < this.text.length) this.#moveToLine(end + 1, before.slice(start));
    else return false;
    return true;
  }

  /** The rows around the cursor, wrapped to `width`. */
  layout(width: number, maxRows: number): Layout {
    const { text } = this;
    const shape = `${this.cursor} ${width} ${maxRows}`;
    if (this.#laidOut?.text !== text || this.#laidOut.shape !== shape)
      this.#laidOut = { text, shape, layout: this.#layOut(width, maxRows) };
    return this.#laidOut.layout;
  }

  #layOut(width: number, maxRows: number): Layout {
    const reach = Math.max(2000, width * maxRows);
    const farthest = Math.max(0, Math.floor((this.cursor - reach) / reach) * reach);
    const from = this.cursor - this.text.slice(farthest, this.cursor).split('\n').slice(-maxRows).join('\n').length;
    const widths = new Map<string, number>();
    const lines = [''];
    let [used, at, row, column] = [0, from, 0, 0];
    const breakLine = (): void => {
      lines.push('');
      used = 0;
    };
    for (const grapheme of [...graphemes(this.text.slice(from, this.cursor + reach)), '']) {
      const shown = grapheme === '\t' ? TAB : grapheme === '\n' ? '' : grapheme;
      const cells = widths.get(shown) ?? widthOf(shown);
      widths.set(shown, cells);
      if (shown && used + cells > width) breakLine();
      if (at <= this.cursor) [row, column] = [lines.length - 1, used];
      lines[lines.length - 1] += shown;
      used += cells;
      if (grapheme === '\n') breakLine();
      at += grapheme.length;
      if (at > this.cursor && lines.length > row + maxRows) break;
    }
    const top = Math.max(0, row - maxRows + 1);
    return { lines: lines.slice(top, top + maxRows), row: row - top, column };
  }

  #cut(to: number, keeps: boolean): void {
    const [from, until] = [Math.min(to, this.cursor), Math.max(to, this.cursor)];
    if (keeps && until > from) this.#killed = this.text.slice(from, until);
    this.text = this.text.slice(0, from) + this.text.slice(until);
    this.cursor = from;
  }

  #moveToLine(start: number, lead: string): void {
    const line = String(this.text.slice(start, start + 2000).split('\n')[0]);
    this.cursor =
      start +
      graphemes(line)
        .slice(0, graphemes(lead.slice(0, 2000)).length)
        .join('').length;
  }
}
