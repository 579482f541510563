// The terminal UI: it joins keys, commands and sentences to the engine, and draws what comes of them.
import { messageOf, RunError, UsageError } from '../base/errors.ts';
import { LOG_LEVELS, type MessageLevel } from '../base/log.ts';
import { clip, oneLine, plural, printable } from '../base/text.ts';
import type { Desk } from '../desk/desk.ts';
import type { Document } from '../engine/document.ts';
import { Activity, Cancelled } from './activity.ts';
import { fit, paint, type Style, wrapped } from './cells.ts';
import type { Shell } from './command.ts';
import { asCommand, completions, runCommand } from './commands.ts';
import { Editor } from './editor.ts';
import { Feed } from './feed.ts';
import { panels } from './footer.ts';
import { History } from './history.ts';
import { type Key, MAX_INPUT_LENGTH } from './keys.ts';
import { Questions } from './questions.ts';
import { Screen } from './screen.ts';
import { applyDocument, Sentences } from './sentences.ts';
import { welcome } from './welcome.ts';

const FRAME_MS = 100;
const MAX_INPUT_ROWS = 8;
const MAX_ECHO_LENGTH = 4000;
/** Of what clients print, in a frame. */
const MAX_PRINTED_LENGTH = 16_000;
const LOOKS: Partial<Record<MessageLevel, [prefix: string, style: Style]>> = {
  error: ['error: ', 'red'],
  warn: ['warning: ', 'yellow'],
  debug: ['', 'dim'],
  trace: ['', 'dim'],
};

export class Tui implements Shell {
  readonly desk: Desk;
  readonly ended: Promise<void>;
  searchProvider: string | undefined;
  quit: () => void = () => {};
  #screen = new Screen((key) => this.#press(key));
  #editor = new Editor();
  #activity = new Activity();
  #questions = new Questions((text) =>
    this.#screen.write(paint('bold', wrapped(oneLine(text), this.width).join('\n'))),
  );
  #history: History;
  #sentences: Sentences;
  #feed: Feed;
  #stopListening: () => void;
  #hint = '';
  #printedLength = 0;
  #frames: NodeJS.Timeout;
  #nextFrame: NodeJS.Immediate | undefined;

  constructor(desk: Desk, searchProvider: string | undefined) {
    const { log, engine } = desk;
    this.desk = desk;
    this.searchProvider = searchProvider;
    this.ended = new Promise((resolve) => {
      this.quit = resolve;
    });
    this.#feed = new Feed(log, (line) => this.#screen.write(line(this.width)));
    this.#stopListening = engine.journal.listen((exchange) => this.#feed.add(exchange));
    this.#sentences = new Sentences(desk);
    let isLooking = true;
    desk.open({
      showLog: (level, line) => this.#showLog(level, line),
      print: (text) => this.#print(text),
      confirm: (question) => this.#questions.ask(question),
      progress: (task, done, total) => this.#activity.progress(task, done, total),
      consent: async (what) => {
        if (!isLooking && (desk.allows.downloads || (await this.#questions.ask(`Download ${what}?`)))) return;
        throw new RunError('Nothing was downloaded. /backend chooses a model that runs elsewhere.');
      },
    });
    this.#history = new History((message) => log.warn(message));
    process.stdin.once('end', this.quit).on('error', this.quit);
    this.#screen.open();
    const prose = (text: string): void => this.say(wrapped(text, this.width).join('\n'));
    this.#sentences.holdFor(
      welcome(desk, prose).then(() => {
        isLooking = false;
      }),
    );
    this.#frames = setInterval(() => this.#draw(), FRAME_MS);
    this.#draw();
  }

  /** The last column stays empty, since terminals differ in what writing to it does. */
  get width(): number {
    return Math.max(this.#screen.columns - 1, 4);
  }

  say = (text: string): void => this.#screen.write(printable(this.desk.log.secrets.redact(text)).replace(/\n$/, ''));

  apply(document: Document): Promise<void> {
    return this.wait((signal) => applyDocument(this.desk, document, signal));
  }

  wait<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#activity.run('Working', work);
  }

  async close(): Promise<void> {
    clearInterval(this.#frames);
    clearImmediate(this.#nextFrame);
    this.#cancel();
    this.#stopListening();
    this.#feed.flush();
    this.#screen.close();
    this.desk.open({ confirm: async () => undefined });
  }

  #showLog(level: MessageLevel, line: string): true {
    const [prefix = '', style] = LOOKS[level] ?? [];
    // Faults are prose. Other lines may be commands to paste, so the terminal wraps those.
    const lines = prefix ? wrapped(prefix + line, this.width) : [line];
    for (const one of lines) this.#screen.write(paint(line.startsWith('Try: ') ? 'cyan' : style, one));
    return true;
  }

  #print(text: string): void {
    const room = MAX_PRINTED_LENGTH - this.#printedLength;
    this.#printedLength += text.length;
    if (room <= 0) return;
    // Redacting comes before clipping, which could leave half of a secret.
    const shown = this.desk.log.secrets.redact(text);
    this.say(shown.length > room ? `${clip(shown, room)}\n… the rest is in /inspect` : shown);
  }

  #draw(): void {
    const { rows } = this.#screen;
    const { width, desk } = this;
    const input = this.#editor.layout(width - 2, Math.max(1, Math.min(MAX_INPUT_ROWS, Math.floor(rows / 4))));
    const above = rows < 8 ? [] : panels(desk, width, Math.max(3, Math.floor(rows / 3)));
    const waiting = desk.engine.intercepts.list();
    const note = this.#questions.isOpen
      ? 'Press y or n'
      : this.#hint ||
        this.#activity.line(Boolean(desk.model?.status.running)) ||
        (waiting[0] && `${plural(waiting.length, 'event')} for you: /answer ${waiting[0].id}`);
    const rule = note ? paint('yellow', fit(note, width)) : paint('dim', '─'.repeat(width));
    const lines = input.lines.map((line, at) => (at === 0 ? paint('bold', '> ') : '  ') + line);
    this.#printedLength = 0;
    this.#screen.draw({
      lines: [...above, rule, ...lines],
      row: above.length + 1 + input.row,
      column: input.column + 2,
    });
  }

  #press(key: Key): void {
    this.#nextFrame ??= setImmediate(() => {
      this.#nextFrame = undefined;
      this.#draw();
    });
    if ('cursorRow' in key || ('name' in key && key.name === 'resize')) return;
    this.#hint = '';
    if (this.#questions.take(key)) return;
    if ('name' in key) this.#pressNamed(key.name);
    else if (!this.#editor.insert(key.text)) this.#hint = `That is over ${MAX_INPUT_LENGTH} characters. Use /load.`;
  }

  #pressNamed(name: string): void {
    const editor = this.#editor;
    const { log, engine } = this.desk;
    if (name === 'ctrl+d' && editor.text === '') this.quit();
    else if (editor.press(name)) return;
    else if (name === 'enter') this.#submit();
    else if (name === 'tab') this.#complete();
    else if (name === 'escape' || (name === 'ctrl+c' && this.#activity.isBusy)) this.#cancel();
    else if (name === 'ctrl+c' && editor.text === '') this.quit();
    else if (name === 'ctrl+c') {
      editor.set('');
      this.#history.rewind();
    } else if (name === 'ctrl+l')
      log.level = LOG_LEVELS[(LOG_LEVELS.indexOf(log.level) + 1) % LOG_LEVELS.length] ?? 'info';
    else if (name === 'ctrl+w') void this.#run(engine.search ? '/web off' : '/web on');
    else if (name === 'ctrl+z' && process.platform !== 'win32') this.#suspend();
    else if (/^(?:up|down|ctrl\+[pn])$/.test(name))
      editor.set(this.#history.walk(/up|p$/.test(name) ? 1 : -1, editor.text) ?? editor.text);
  }

  #cancel(): void {
    this.#questions.refuseAll();
    this.#activity.cancel();
  }

  /** The signal stops the whole job, and this call returns when it is continued, or at once if there is no job control. */
  #suspend(): void {
    this.#screen.close();
    process.kill(0, 'SIGTSTP');
    this.#screen.open();
  }

  #complete(): void {
    const editor = this.#editor;
    const { word, candidates } = completions(editor.text.slice(0, editor.cursor), this);
    const [first] = candidates;
    if (first === undefined) return;
    let shared = first;
    while (!candidates.every((one) => one.startsWith(shared))) shared = shared.slice(0, -1);
    editor.insert(shared.slice(word.length) + (candidates.length === 1 ? ' ' : ''));
    const listed = candidates.slice(0, 100).join(' ');
    if (candidates.length > 1 && listed.length > this.width) this.say(wrapped(listed, this.width).join('\n'));
    else if (candidates.length > 1) this.#hint = listed;
  }

  #submit(): void {
    const { text } = this.#editor;
    this.#editor.set('');
    if (!text.trim()) return;
    this.#history.add(text.trimEnd());
    this.#screen.write(paint('bold', `> ${printable(clip(text.trim(), MAX_ECHO_LENGTH)).replaceAll('\n', '\n  ')}`));
    void this.#run(text.trim());
  }

  async #run(input: string): Promise<void> {
    const command = asCommand(input);
    try {
      if (command) await runCommand(command, this);
      const answer =
        !command && (await this.#activity.run('Thinking', (signal) => this.#sentences.read(input, signal)));
      if (answer) this.say(answer);
    } catch (error) {
      const isExpected = error instanceof UsageError || error instanceof RunError;
      const message = `${isExpected ? '' : 'Unexpected failure: '}${messageOf(error)}`;
      // It is shown even with the log off, since the operator asked.
      if (error instanceof Cancelled) this.say('Cancelled.');
      else this.#showLog('error', oneLine(clip(this.desk.log.secrets.redact(message), MAX_ECHO_LENGTH)));
    }
  }
}
