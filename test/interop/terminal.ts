import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { shellWord } from '../../src/base/text.ts';
import { NETGET } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';

/** A shell in a tmux of its own, with netget started in it. */
export async function terminal(flags = ['--no-model'], { columns = 80, rows = 24, home = scratch(), env = {} } = {}) {
  const socket = join(scratch(), 'tmux');
  const { NO_COLOR: _plain, TMUX: _outer, ...inherited } = process.env;
  const options = {
    encoding: 'utf8',
    env: { ...inherited, HOME: home, LANG: 'C.UTF-8', HISTFILE: '', PS1: '$ ', ...env },
  };
  const tmux = (...args) => execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...args], options);
  tmux('new-session', '-d', '-x', columns, '-y', rows, '-c', home, 'bash', '--norc');
  onTestFinished(() => void tmux('kill-server'));
  const screen = (...more) => tmux('capture-pane', '-p', ...more);
  const waitFor = (read, pattern) =>
    vi.waitFor(
      () => {
        const text = read();
        if (typeof pattern === 'string' ? text.includes(pattern) : pattern.test(text)) return text;
        throw new Error(`${pattern} is not in:\n${text}`);
      },
      { timeout: 30_000, interval: 50 },
    );
  const self = {
    tmux,
    home,
    screen,
    /** The scrollback too, with wrapped lines joined. */
    all: () => screen('-J', '-S', '-'),
    shows: (pattern) => waitFor(screen, pattern),
    printed: (pattern) => waitFor(self.all, pattern),
    type: (text) => tmux('send-keys', '-l', '--', text),
    press: (...keys) => tmux('send-keys', ...keys),
    async enter(text, pattern) {
      self.type(text);
      self.press('Enter');
      return pattern && self.printed(pattern);
    },
    /** Opens a server on a free port, and gives that. */
    async open(fields) {
      const count = self.all().split('is listening').length;
      const document = JSON.stringify({ actions: [{ type: 'open_server', port: 0, ...fields }] });
      const text = await self.enter(document, new RegExp(`(is listening.*){${count}}Try: `, 's'));
      return Number([...text.matchAll(/listening on 127.0.0.1:(\d+)/g)].at(-1)[1]);
    },
    async start() {
      await self.enter([process.execPath, NETGET, ...flags].map(shellWord).join(' '));
      await self.shows(/web o(n|ff)\n.*\n>\s*$/);
    },
  };
  await self.start();
  return self;
}
