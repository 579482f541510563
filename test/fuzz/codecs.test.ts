// What each codec writes, it or an independent one reads back, however the bytes are split on the way.
import dnsPacket from 'dns-packet';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { describeBytes, toBytes } from '../../src/kit/bytes.ts';
import { checkName, fromWire, toWire } from '../../src/kit/dns/records.ts';
import * as memcached from '../../src/protocols/database/memcached/codec.ts';
import { Packets, putString, takeString } from '../../src/protocols/database/mysql/packets.ts';
import { numericFromBinary, numericToBinary } from '../../src/protocols/database/postgresql/numeric.ts';
import { ReplyCheck } from '../../src/protocols/database/postgresql/reply-check.ts';
import { decode, encode, oidOf } from '../../src/protocols/database/postgresql/types.ts';
import { Wire } from '../../src/protocols/database/postgresql/wire.ts';
import * as resp from '../../src/protocols/database/redis/codec.ts';
import { Telnet, toTerminal } from '../../src/protocols/remote-access/telnet/codec.ts';
import { quoteWord, splitLine } from '../../src/stores/keys/command-line.ts';
import { float, formatDouble } from '../../src/stores/keys/numbers.ts';
import { fromText } from '../../src/stores/keys/reply.ts';
import { splitStatements } from '../../src/stores/mysql/statements.ts';
import { bodyOf, frame, readValues, SqlError, writeValues } from '../../src/stores/postgres/frames.ts';
import { nextStatement, quoteName, quoteText } from '../../src/stores/postgres/statements.ts';
import { ByteReader } from '../../src/wire/byte-reader.ts';
import { ByteWriter } from '../../src/wire/byte-writer.ts';
import { PeerFault } from '../../src/wire/fault.ts';
import { Inbox } from '../../src/wire/inbox.ts';
import { StreamReader } from '../../src/wire/stream-reader.ts';
import { buffers, byteText, holds, piecesOf, splits } from './properties.ts';

const anyText = fc.string({ unit: 'binary' });
const noNul = anyText.filter((text) => !text.includes('\0'));
const latin1 = (text) => Buffer.from(text, 'latin1');

function readerOf(bytes, lengths) {
  const pieces = piecesOf(bytes, lengths);
  return new StreamReader(async () => pieces.shift());
}

/** All that `next` takes from `text`. */
function takeAll(text, lengths, next) {
  const inbox = new Inbox();
  const taken = [];
  for (const piece of piecesOf(latin1(text), lengths)) {
    inbox.add(piece);
    for (let item = next(inbox); item; item = next(inbox)) taken.push(item);
  }
  return taken;
}

/** What a client's reply parser is given. */
function readFrom(text, lengths) {
  const [inbox, pieces] = [new Inbox(), piecesOf(latin1(text), lengths)];
  return async (take) => {
    for (;;) {
      const taken = take(inbox);
      if (taken !== undefined) return taken;
      inbox.add(pieces.shift());
    }
  };
}

describe('bytes', () => {
  const field = fc.oneof(
    fc.tuple(fc.constant('u8'), fc.nat(0xff)),
    fc.tuple(fc.constant('u16'), fc.nat(0xffff)),
    fc.tuple(fc.constant('i16'), fc.integer({ min: -0x8000, max: 0x7fff })),
    fc.tuple(fc.constant('i32'), fc.integer()),
    fc.tuple(fc.constant('terminated'), noNul),
  );

  test('fields are read as they were written, and a message that is cut short is a fault of the peer', () =>
    holds(fc.array(field, { minLength: 1, size: 'medium' }), fc.nat(), async (fields, cut) => {
      const bytes = fields.reduce((writer, [kind, value]) => writer[kind](value), new ByteWriter()).done();
      const read = (reader) => fields.map(([kind]) => [kind, reader[kind]()]);
      expect(read(new ByteReader(bytes))).toEqual(fields);
      expect(() => read(new ByteReader(bytes.subarray(0, cut % bytes.length)))).toThrow(PeerFault);
    }));

  test('frames come out whole', () =>
    holds(fc.array(buffers()), fc.constantFrom(2, 4), splits, async (frames, lengthBytes, lengths) => {
      const bytes = frames.reduce((writer, body) => writer.sized(lengthBytes, body), new ByteWriter()).done();
      const reader = readerOf(bytes, lengths);
      for (const body of [...frames, undefined])
        expect(await reader.readFrame({ lengthBytes, maxBytes: 300 })).toEqual(body);
    }));

  test("an event's bytes can be sent back as they came", () =>
    holds(fc.oneof(buffers(), anyText.map(Buffer.from)), async (bytes) => {
      const { data, encoding } = describeBytes(bytes);
      expect(toBytes(data, encoding)).toEqual(bytes);
    }));
});

describe('Redis', () => {
  const line = byteText.map((text) => text.replace(/[\r\n]/g, ''));
  const { reply } = fc.letrec((tie) => ({
    items: fc.array(tie('reply'), { maxLength: 4 }),
    reply: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(byteText, fc.maxSafeInteger(), fc.boolean(), fc.constant(null), fc.bigInt(2n ** 53n, 2n ** 63n)),
      fc.record({ kind: fc.constantFrom('status', 'error'), text: line }),
      fc.record({ kind: fc.constant('verbatim'), text: byteText }),
      fc.record({ kind: fc.constant('double'), value: fc.double({ noNaN: true }).map((value) => value + 0) }),
      tie('items'),
      fc.record({ kind: fc.constantFrom('set', 'push'), items: tie('items') }),
      fc.record({ kind: fc.constant('map'), items: tie('items').map((items) => [...items, ...items]) }),
    ),
  }));

  test('a RESP3 reply is read as it was written', () =>
    holds(reply, splits, async (sent, lengths) => {
      expect(await resp.readReply(readFrom(resp.encode(sent, 3), lengths))).toEqual(sent);
    }));

  test('a RESP2 reply is exactly one reply', () =>
    holds(reply, splits, async (sent, lengths) => {
      const read = readFrom(`${resp.encode(sent, 2)}:7\r\n`, lengths);
      await resp.readReply(read);
      expect(await resp.readReply(read)).toBe(7);
    }));

  test('commands are read as they were sent, as arrays or as typed lines', () =>
    holds(fc.array(fc.tuple(fc.array(byteText, { minLength: 1 }), fc.boolean())), splits, async (commands, lengths) => {
      const typed = (words) => ` ${fromText(words.map(quoteWord).join(' '))}\r\n`;
      const text = commands.map(([words, isTyped]) => (isTyped ? typed(words) : resp.encode(words, 2))).join('');
      const parser = new resp.CommandParser();
      expect(takeAll(text, lengths, (inbox) => parser.next(inbox, true))).toEqual(commands.map(([words]) => words));
    }));

  test('a quoted word is one word', () =>
    holds(fc.oneof(byteText, anyText.map(fromText)), async (word) => {
      expect(splitLine(fromText(quoteWord(word)))).toEqual([word]);
    }));

  test('a score keeps its value as text', () =>
    holds(fc.double({ noNaN: true }), async (score) => {
      expect(float(formatDouble(score)) + 0).toBe(score + 0);
    }));
});

describe('memcached', () => {
  const item = fc.record({ key: fc.stringMatching(/^[!-~]{1,20}$/), value: byteText, flags: fc.nat() });

  test('stored values are read as they were sent', () =>
    holds(fc.array(item), splits, async (items, lengths) => {
      const text = items.map(({ key, value, flags }) => `set ${key} ${flags} 0 ${value.length}\r\n${value}\r\n`);
      const parser = new memcached.RequestParser();
      expect(takeAll(text.join(''), lengths, (inbox) => parser.next(inbox))).toMatchObject(items);
    }));

  test('retrieved values are read as they were written', () =>
    holds(fc.array(item), splits, async (items, lengths) => {
      const text = items.map((one) => memcached.encodeItem(one.key, { ...one, cas: 1 }, true)).join('');
      expect(await memcached.readReply(readFrom(`${text}END\r\n`, lengths))).toMatchObject({ items, last: 'END' });
    }));
});

describe('MySQL', () => {
  test('a string is read back, at each width of its length', () => {
    const length = fc.oneof(fc.integer({ min: 245, max: 260 }), fc.integer({ min: 65_530, max: 65_540 }), fc.nat(500));
    return holds(length, async (size) => {
      const bytes = Buffer.alloc(size, 'abc');
      const reader = new ByteReader(putString(new ByteWriter(), bytes).done());
      expect([takeString(reader).equals(bytes), reader.remaining]).toEqual([true, 0]);
    });
  });

  test('packets come out whole', () =>
    holds(fc.array(buffers()), splits, async (payloads, lengths) => {
      const written = [];
      new Packets({ write: (bytes) => written.push(bytes) }).write(...payloads);
      const packets = new Packets(readerOf(Buffer.concat(written), lengths));
      for (const payload of [...payloads, undefined]) expect(await packets.read()).toEqual(payload);
    }));

  test('no quoted text ends a statement', () =>
    holds(fc.array(fc.string({ unit: fc.constantFrom(...`;'"\`\\-#/*\n a`) })), async (texts) => {
      const statements = texts.map((text) => `SELECT '${text.replace(/['\\]/g, '\\$&')}'`);
      expect(splitStatements(statements.join(';'), true)).toEqual(statements);
    }));
});

describe('PostgreSQL', () => {
  const iso = fc
    .date({ min: new Date('0001-01-01Z'), max: new Date('9999-12-31Z'), noInvalidDate: true })
    .map((date) => date.toISOString().replace(/\.?0*Z$/, ''));
  const VALUES = {
    int2: fc.integer({ min: -0x8000, max: 0x7fff }).map(String),
    int4: fc.integer().map(String),
    int8: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String),
    oid: fc.integer({ min: 0, max: 2 ** 32 - 1 }).map(String),
    float8: fc.double().map(String),
    text: anyText,
    jsonb: fc.json(),
    bytea: buffers().map((bytes) => `\\x${bytes.toString('hex')}`),
    uuid: fc.uuid(),
    date: iso.map((text) => text.slice(0, 10)),
    time: iso.map((text) => text.slice(11)),
    timestamp: iso.map((text) => text.replace('T', ' ')),
  };

  test.for(Object.keys(VALUES))('a value of type %s comes back from its binary form', (name) =>
    holds(VALUES[name], async (text) => {
      expect(decode(oidOf(name), encode(oidOf(name), text, 1), 1)).toBe(text);
    }),
  );

  test('a numeric keeps every digit', () =>
    holds(fc.stringMatching(/^(-?[1-9]\d{0,40}|0)(\.\d{1,40})?$/), async (text) => {
      expect(numericFromBinary(numericToBinary(text))).toBe(text);
    }));

  test('rows come out whole', () =>
    holds(fc.array(fc.array(fc.option(buffers()))), splits, async (rows, lengths) => {
      const frames = rows.map((row) => frame('D', (body) => writeValues(body, row)));
      const wire = new Wire(readerOf(Buffer.concat(frames), lengths));
      for (const row of rows) expect(readValues(new ByteReader((await wire.read()).body))).toEqual(row);
      expect(await wire.read()).toBeUndefined();
    }));

  test("a client's check passes sound replies and stops an unfinished one, wherever they are split", () =>
    holds(fc.array(fc.tuple(byteText, buffers())), splits, async (pairs, lengths) => {
      const check = new ReplyCheck();
      const see = (frames) => () => piecesOf(Buffer.concat(frames), lengths).map((piece) => check.add(piece));
      const sound = pairs.flatMap(([text, data]) => [
        new SqlError('1', text).toFrame(),
        frame('d', (body) => body.bytes(data)),
      ]);
      expect(see(sound)).not.toThrow();
      expect(see([frame('E')])).toThrow(PeerFault);
    }));

  test('no message can add a field to an error', () =>
    holds(byteText, async (message) => {
      const { fields } = SqlError.read(bodyOf(new SqlError('XX000', message).toFrame()));
      expect(fields).toEqual({ S: 'ERROR', V: 'ERROR', C: 'XX000', M: message.replaceAll('\0', '\ufffd') });
    }));

  test('no quoted name or text ends a statement', () =>
    holds(fc.string({ unit: fc.constantFrom(...`;'"\\$-/*(\n a`) }), async (text) => {
      const sql = `SELECT ${quoteText(text)} AS ${quoteName(text)}`;
      expect(nextStatement(`${sql}; SELECT 2`).text).toBe(sql);
    }));
});

describe('DNS', () => {
  const host = fc.domain().filter((name) => name.length <= 253);
  const numbers = (count, max) => fc.array(fc.integer({ min: 0, max }), { minLength: count, maxLength: count });
  const spaced = (...parts) => fc.tuple(...parts).map((words) => words.flat().join(' '));
  const VALUES = {
    A: fc.ipV4(),
    AAAA: fc.ipV6().map((address) => new URL(`http://[${address}]`).hostname.slice(1, -1)),
    CNAME: host,
    TXT: fc.string({ unit: 'binary', maxLength: 300, size: 'max' }),
    MX: spaced(numbers(1, 0xffff), host),
    SRV: spaced(numbers(3, 0xffff), host),
    SOA: spaced(host, host, numbers(5, 2 ** 32 - 1)),
  };

  test.for(Object.keys(VALUES))('a record of type %s is read as it was written', (type) =>
    holds(host, VALUES[type], fc.nat(), async (name, value, ttl) => {
      const message = dnsPacket.encode({ answers: [toWire({ type, value, ttl }, checkName(name, 'name'))] });
      const read = fromWire(dnsPacket.decode(message).answers[0]);
      // One address has several spellings.
      if (type === 'AAAA') read.value = new URL(`http://[${read.value}]`).hostname.slice(1, -1);
      expect(read).toEqual({ name, type, ttl, value });
    }),
  );
});

describe('Telnet', () => {
  function decoded(pieces) {
    const answers = [];
    const telnet = new Telnet((bytes) => answers.push(bytes), [1, 3]);
    return { data: Buffer.concat(pieces.map((piece) => telnet.decode(piece))), answers };
  }

  test('text is read as it was written, with one LF for each line end', () =>
    holds(fc.oneof(noNul, fc.string({ unit: fc.constantFrom(...'\r\na') })), splits, async (text, lengths) => {
      expect(decoded(piecesOf(toTerminal(text), lengths)).data.toString()).toBe(text.replace(/\r\n?/g, '\n'));
    }));

  test('any input gives the same data and the same answers, however it is split', () =>
    holds(
      fc.array(fc.constantFrom(255, 255, 254, 253, 252, 251, 250, 240, 0, 1, 3, 10, 13, 97), { size: 'medium' }),
      splits,
      async (bytes, lengths) => {
        expect(decoded(piecesOf(Buffer.from(bytes), lengths))).toEqual(decoded([Buffer.from(bytes)]));
      },
    ));
});
