// A line protocol of our own: "READ name" gets "VALUE number" or "UNKNOWN", and the server may send "ALARM text".
import { defineClient, defineServer, z } from 'netget-ts';

const shared = { name: 'gauge', summary: 'Readings of named sensors', keywords: ['sensor hub'], port: 7300 };
const sensor = z.string().regex(/^\w{1,64}$/);
// A model may write this, and a line break would make it two messages.
const oneLine = z.string().regex(/^[^\r\n]*$/, 'must be one line');

export const server = defineServer({
  ...shared,
  events: {
    gauge_read: {
      about: 'A peer asks for the reading of a sensor.',
      fields: { sensor },
      example: { sensor: 'alpha' },
      keys: ['sensor'],
      one: true,
      answers: {
        send_value: { about: 'Give the reading.', fields: { value: z.number() } },
        send_unknown: { about: 'There is no such sensor.' },
      },
    },
  },
  pushes: { send_alarm: { about: 'Raise an alarm.', fields: { text: oneLine } } },
  examples: [
    {
      sentence: 'Gauge server: alpha reads 11',
      event_handlers: [
        {
          event_pattern: 'gauge_read',
          match: { sensor: 'alpha' },
          handler: { type: 'static', actions: [{ type: 'send_value', value: 11 }] },
        },
      ],
    },
    { sentence: 'Gauge server that makes up readings' },
  ],
  async tcp(peer, stream) {
    peer.onPush(({ text }) => stream.write(`ALARM ${text}\n`));
    for (let line = await stream.readLine(); line !== undefined; line = await stream.readLine()) {
      const sensor = /^READ (\w{1,64})$/.exec(line)?.[1];
      if (!sensor) {
        stream.write('ERROR syntax\n');
        continue;
      }
      const answer = await peer.ask('gauge_read', { sensor }, { store: () => [{ type: 'send_unknown' }] });
      const reply = answer.ok ? answer.actions[0] : undefined;
      if (!answer.ok) stream.write(`ERROR ${answer.reason}\n`);
      else stream.write(reply?.type === 'send_value' ? `VALUE ${reply.value}\n` : 'UNKNOWN\n');
    }
  },
});

export const client = defineClient({
  ...shared,
  events: {
    gauge_reading: {
      about: 'The server answered. An unknown sensor has no value.',
      fields: { sensor, value: z.number().optional() },
      example: { sensor: 'alpha', value: 11 },
    },
    gauge_alarm: { about: 'The server raised an alarm.', fields: { text: z.string() }, example: { text: 'some text' } },
  },
  actions: { read_sensor: { about: 'Ask for the reading of a sensor.', fields: { sensor } } },
  hearsUnasked: true,
  examples: [{ sentence: 'read alpha', steps: [{ type: 'read_sensor', sensor: 'alpha' }] }],
  tcp(link, stream) {
    /** @type {((line: string) => void) | undefined} */
    let onReply;
    return {
      async listen() {
        for (let line = await stream.readLine(); line !== undefined; line = await stream.readLine()) {
          if (line.startsWith('ALARM ')) await link.report('gauge_alarm', { text: line.slice(6) }, line);
          else onReply?.(line);
        }
      },
      async perform({ sensor }) {
        stream.write(`READ ${sensor}\n`);
        const line = await new Promise((resolve) => {
          onReply = resolve;
        });
        if (line.startsWith('ERROR ')) throw new Error(`the server said ${line}`);
        const value = line.startsWith('VALUE ') ? Number(line.slice(6)) : undefined;
        await link.report('gauge_reading', { sensor, value }, `${sensor}: ${value ?? 'unknown'}`);
      },
    };
  },
});
