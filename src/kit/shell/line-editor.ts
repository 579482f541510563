// Echo and editing of one line, as readline has them. Nothing in here waits.
import stringWidth from 'string-width';

export const MAX_LINE_LENGTH = 8192;
const MAX_ESCAPE_LENGTH = 16;
const ESCAPE = '\x1b';
const control = (letter: string): string => String.fromCharCode(letter.charCodeAt(0) - 0x40);
/** What follows an escape, as the control key that does the same. */
const ALIASES = new Map(
  Object.entries({ A: 'P', B: 'N', C: 'F', D: 'B', H: 'A', F: 'E', '1~': 'A', '4~': 'E' }).map(([key, letter]) => [
    key,
    control(letter),
  ]),
);

export interface Editing {
  columns(): number;
  history(): readonly string[];
  /** What to add to the text before the cursor. */
  complete(text: string): string;
  echo(text: string): void;
  onLine(line: string): void;
  /** A line has been entered that did not fit, and is dropped. */
  onOverflow(): void;
  /** Ctrl+D on an empty line. */
  onEnd(): void;
  /** Ctrl+C. */
  onInterrupt(): void;
}

function widthOf(characters: readonly string[], end = characters.length): number {
  let width = 0;
  for (const one of characters.slice(0, end)) width += one < '\x7f' ? 1 : stringWidth(one);
  return width;
}

export class LineEditor {
  #editing: Editing;
  #prompt = '';
  #line: string[] = [];
  #cursor = 0;
  /** What the screen has after the prompt, and the column of its cursor if rows did not wrap. */
  #shown: string[] = [];
  #column = 0;
  #escape: string | undefined;
  #afterReturn = false;
  #hasOverflowed = false;
  /** How far back in the history the line is from. */
  #recalled = 0;

  constructor(editing: Editing) {
    this.#editing = editing;
  }

  /** Shows a prompt, and after it what has been typed so far. */
  prompt(text: string): void {
    this.hide();
    this.#editing.echo(text);
    this.#startAfter(text);
    this.#draw();
  }

  /** Takes the typed text off the screen, so that output does not run into it. */
  hide(): void {
    if (this.#shown.length > 0) this.#draw([], 0);
  }

  /** Takes the prompt away too, and gives it. */
  withdraw(): string {
    const prompt = this.#prompt;
    this.hide();
    if (prompt) this.#editing.echo('\r\x1b[K');
    this.#startAfter('');
    return prompt;
  }

  feed(text: string): void {
    for (const character of text) {
      const isSecondHalf = this.#afterReturn && (character === '\n' || character === '\0');
      this.#afterReturn = character === '\r';
      if (isSecondHalf) continue;
      if (character === ESCAPE) this.#escape = '';
      else if (this.#escape === undefined || character < ' ') this.#key(character);
      else this.#continueEscape(this.#escape + character);
    }
    this.#draw();
  }

  #continueEscape(sequence: string): void {
    this.#escape = /^(O|\[[ -?]*)$/.test(sequence) && sequence.length < MAX_ESCAPE_LENGTH ? sequence : undefined;
    const alias = ALIASES.get(sequence.slice(1));
    if (alias) this.#key(alias);
    if (sequence === '[3~') this.#line.splice(this.#cursor, 1);
  }

  #key(key: string): void {
    const [line, cursor] = [this.#line, this.#cursor];
    this.#escape = undefined;
    if (!/\p{Cc}/u.test(key)) this.#insert(key);
    else if (key === '\r' || key === '\n') this.#enter();
    else if (key === '\x7f' || key === '\b') this.#cutBackTo(Math.max(cursor - 1, 0));
    else if (key === '\t') this.#insert(this.#editing.complete(line.slice(0, cursor).join('')));
    else if (key === control('A')) this.#cursor = 0;
    else if (key === control('E')) this.#cursor = line.length;
    else if (key === control('B')) this.#cursor = Math.max(cursor - 1, 0);
    else if (key === control('F')) this.#cursor = Math.min(cursor + 1, line.length);
    else if (key === control('U')) this.#cutBackTo(0);
    else if (key === control('K')) line.length = cursor;
    else if (key === control('W')) this.#cutBackTo(this.#wordStart());
    else if (key === control('P')) this.#recall(1);
    else if (key === control('N')) this.#recall(-1);
    else if (key === control('D')) line.length > 0 ? line.splice(cursor, 1) : this.#editing.onEnd();
    else if (key === control('L')) this.#clearScreen();
    else if (key === control('C')) {
      this.#finish('^C');
      this.#editing.onInterrupt();
    }
  }

  #insert(text: string): void {
    for (const character of text) {
      if (this.#line.length < MAX_LINE_LENGTH) this.#line.splice(this.#cursor++, 0, character);
      else this.#hasOverflowed = true;
    }
  }

  #enter(): void {
    const hasOverflowed = this.#hasOverflowed && this.#line.length > 0;
    const text = this.#finish('');
    if (hasOverflowed) this.#editing.onOverflow();
    else this.#editing.onLine(text);
  }

  #cutBackTo(start: number): void {
    this.#line.splice(start, this.#cursor - start);
    this.#cursor = start;
  }

  #wordStart(): number {
    let at = this.#cursor;
    while (at > 0 && this.#line[at - 1] === ' ') at--;
    while (at > 0 && this.#line[at - 1] !== ' ') at--;
    return at;
  }

  #recall(step: number): void {
    const history = this.#editing.history();
    const wanted = this.#recalled + step;
    if (wanted < 0 || wanted > history.length) return;
    this.#recalled = wanted;
    this.#line = [...(history[history.length - wanted] ?? '')];
    this.#cursor = this.#line.length;
  }

  #clearScreen(): void {
    this.#editing.echo(`\x1b[H\x1b[2J${this.#prompt}`);
    this.#startAfter(this.#prompt);
  }

  #finish(mark: string): string {
    const text = this.#line.join('');
    this.#draw(this.#line, this.#line.length);
    this.#editing.echo(`${mark}\r\n`);
    this.#line = [];
    this.#cursor = this.#recalled = 0;
    this.#hasOverflowed = false;
    this.#startAfter('');
    return text;
  }

  #startAfter(prompt: string): void {
    this.#prompt = prompt;
    this.#shown = [];
    this.#column = widthOf([...prompt]);
  }

  /** Sends only what differs from the screen. */
  #draw(line = this.#line, cursor = this.#cursor): void {
    const [shown, origin] = [this.#shown, widthOf([...this.#prompt])];
    let [same, output] = [0, ''];
    while (same < line.length && line[same] === shown[same]) same++;
    if (same < Math.max(line.length, shown.length)) {
      output = this.#moveTo(origin + widthOf(line, same)) + line.slice(same).join('');
      this.#column = origin + widthOf(line);
      // A terminal keeps its cursor on a full row until one more character comes.
      if (same < line.length && this.#column % this.#editing.columns() === 0) output += ' \b';
      if (same < shown.length) output += '\x1b[J';
      this.#shown = [...line];
    }
    this.#editing.echo(output + this.#moveTo(origin + widthOf(line, cursor)));
  }

  #moveTo(column: number): string {
    const columns = this.#editing.columns();
    const down = Math.floor(column / columns) - Math.floor(this.#column / columns);
    const right = (column % columns) - (this.#column % columns);
    const move = (count: number, [back, forth]: string): string =>
      count ? `\x1b[${Math.abs(count)}${count < 0 ? back : forth}` : '';
    this.#column = column;
    return move(down, 'AB') + (right === -1 ? '\b' : move(right, 'DC'));
  }
}
