// A binary protocol: two bytes in, and their sum as two bytes out, over UDP or in frames over TCP.
import { defineClient, defineServer, z } from 'netget-ts';

const byte = z.int().min(0).max(255);
const shared = { name: 'adder', summary: 'Adds two bytes' };

async function sumOf(peer, [a, b]) {
  const store = () => [{ type: 'send_sum', sum: a + b + peer.params.bias }];
  const answer = await peer.ask('adder_asked', { a, b }, { store });
  const sum = answer.ok ? answer.actions[0].sum : 0xffff;
  return Uint8Array.of(sum >> 8, sum);
}

export default [
  defineServer({
    ...shared,
    params: { bias: byte.default(0).describe('Is added to each sum.') },
    events: {
      adder_asked: {
        about: 'A peer wants a sum.',
        fields: { a: byte, b: byte },
        example: { a: 1, b: 2 },
        one: true,
        answers: { send_sum: { about: 'Give the sum.', fields: { sum: z.int().min(0).max(1000) } } },
      },
    },
    udp: async (peer, data, send) => send(await sumOf(peer, data)),
    async tcp(peer, stream) {
      const frame = await stream.readFrame({ lengthBytes: 1, maxBytes: 2 });
      if (frame) stream.write(await sumOf(peer, frame));
    },
  }),
  defineClient({
    ...shared,
    events: { adder_told: { about: 'The sum came.', fields: { sum: z.int() }, example: { sum: 3 } } },
    actions: { add_bytes: { about: 'Ask for a sum.', fields: { a: byte, b: byte } } },
    udp: (link, socket) => ({
      async perform({ a, b }) {
        socket.send(Uint8Array.of(a, b));
        await link.report('adder_told', { sum: (await socket.read()).readUInt16BE() });
      },
    }),
  }),
];
