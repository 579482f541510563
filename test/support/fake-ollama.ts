import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listen } from './sockets.ts';

/**
 * A real HTTP server that speaks Ollama's API. `reply(request, response)` gives the model's text, or a value to send
 * as JSON, or undefined once it has dealt with the response itself. A list is one reply for each call, in order.
 */
export async function fakeOllama(reply, models = [{ name: 'fake:latest', size: 1 }]) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    if (incoming.url === '/api/tags') return response.end(JSON.stringify({ models }));
    const request = await json(incoming);
    request.prompt = request.messages.map(({ content }) => content).join('\n');
    requests.push(request);
    const given = await (Array.isArray(reply)
      ? reply[Math.min(requests.length, reply.length) - 1]
      : reply(request, response));
    if (given === undefined) return;
    const text = typeof given === 'string' ? given : JSON.stringify(given);
    for (const content of [text.slice(0, 7), text.slice(7)]) {
      response.write(`${JSON.stringify({ message: { role: 'assistant', content }, done: false })}\n`);
    }
    response.end(`${JSON.stringify({ done: true, done_reason: 'stop', prompt_eval_count: 100, eval_count: 20 })}\n`);
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, requests, server };
}
