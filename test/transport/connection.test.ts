import { Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Connection } from '../../src/transport/connection.ts';
import { until } from '../support/waiting.ts';

const MEBIBYTE = 1024 * 1024;

/** A connection whose peer reads nothing until `startReading`. */
function stalled() {
  const peer = { received: 0, reading: false, resume() {} };
  const socket = new Duplex({
    read() {},
    write(chunk, _encoding, done) {
      peer.received += chunk.length;
      if (peer.reading) setImmediate(done);
      else peer.resume = done;
    },
  });
  onTestFinished(() => void socket.destroy());
  const startReading = () => {
    peer.reading = true;
    peer.resume();
  };
  return { socket, peer, startReading, stream: new Connection(socket, { firstByteMs: 60_000, idleMs: 120_000 }) };
}

test('send pulls from its source only as fast as the peer reads', async () => {
  const { stream, peer, startReading } = stalled();
  let pulled = 0;
  function* source() {
    while (pulled < 64) yield Buffer.alloc(MEBIBYTE, pulled++);
  }
  const sent = stream.send(source());
  await nextTurn();
  expect(pulled).toBe(1);
  startReading();
  await sent;
  expect(peer.received).toBe(64 * MEBIBYTE);
});

test('send takes one chunk that is over the cap on unsent bytes', async () => {
  const { stream, peer, startReading } = stalled();
  startReading();
  await stream.send([Buffer.alloc(33 * MEBIBYTE)]);
  expect([stream.error, peer.received]).toEqual([undefined, 33 * MEBIBYTE]);
});

test('send releases its source when the peer goes', async () => {
  const { stream, socket } = stalled();
  const source = [Buffer.alloc(MEBIBYTE), Buffer.of(1), Buffer.of(2)].values();
  const sent = stream.send(source);
  socket.destroy();
  await sent;
  expect([...source]).toHaveLength(2);
});

test('takes no input while the peer leaves replies unread, and pauses the socket', async () => {
  const { stream, socket, startReading } = stalled();
  stream.write(Buffer.alloc(MEBIBYTE));
  socket.push(Buffer.alloc(64 * 1024));
  const reading = stream.read();
  await until(() => socket.isPaused());
  expect(await Promise.race([reading, nextTurn('held')])).toBe('held');
  startReading();
  expect((await reading).length).toBe(64 * 1024);
});

test('drops a peer that lets 32 MiB pile up', () => {
  const { stream } = stalled();
  for (let count = 0; count < 33; count++) stream.write(Buffer.alloc(MEBIBYTE));
  expect([stream.closed, stream.error.message]).toEqual([true, 'the peer does not read what it is sent']);
});

test('close sends what is pending first', async () => {
  const { stream, socket, peer, startReading } = stalled();
  stream.write(Buffer.alloc(MEBIBYTE));
  stream.close();
  startReading();
  await until(() => socket.writableFinished);
  expect(peer.received).toBe(MEBIBYTE);
});

test('the idle deadline runs only while a read waits', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const { stream, socket } = stalled();
  socket.push('a');
  await stream.read();
  await vi.advanceTimersByTimeAsync(1_000_000);
  const reading = stream.read();
  await vi.advanceTimersByTimeAsync(119_000);
  expect(stream.closed).toBe(false);
  await vi.advanceTimersByTimeAsync(1000);
  expect([await reading, stream.error.message]).toEqual([undefined, 'the peer was idle for too long']);
});
