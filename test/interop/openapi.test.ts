import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { script, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { curl, modelSaying, pythonServer, THROWS } from './api-peers.ts';
import { eventsOf, output, PYTHON } from './peers.ts';

const spec = fileURLToPath(new URL('shop.yaml', import.meta.url));

async function schemathesis(location, url) {
  const settings = ['--checks=all', '--max-examples=12', '--seed=1', '--generation-database=none', '--no-shrink'];
  const command = join(dirname(PYTHON), 'schemathesis');
  return output(command, ['run', location, '--url', url, '--no-color', ...settings], { cwd: scratch() });
}

test('schemathesis finds nothing wrong with a 3.0 spec in YAML', async () => {
  const rig = await serve({ protocol: 'openapi', startup_params: { spec } });
  expect(await schemathesis(spec, `${rig.url}/v1`)).toMatch(/Tested: 6\b/);
  expect(new Set(eventsOf(rig, 'openapi_request').map(({ operation_id }) => operation_id)).size).toBe(6);
});

test("curl gets the model's reply once it fits the schema, and 503 from a failing script", async () => {
  const said = (body) => ({ type: 'send_openapi_response', status_code: '200', body });
  const ollama = await modelSaying(said({ id: 7, name: 'Tom', status: 'asleep' }), said({ id: 7, name: 'Tom' }));
  const event_handlers = [script('openapi_request', { operation_id: 'deletePet' }, THROWS)];
  const rig = await serve(
    { protocol: 'openapi', startup_params: { spec }, instruction: 'Cats', event_handlers },
    { ollama },
  );
  const call = (path, ...flags) => curl('-w', ' %{http_code} %{content_type}', ...flags, `${rig.url}/v1${path}`);
  expect(await call('/pets/7')).toBe('{"id":7,"name":"Tom"} 200 application/json');
  expect(JSON.stringify(ollama.requests[0].format)).toContain('"enum":["available","sold"]');
  expect(ollama.requests[1].prompt).toContain('status must be equal to one of the allowed values');
  expect(await call('/pets/x')).toMatch(/^\{"code":400,"message":"the path parameter petId: must be integer"\} 400/);
  expect(await call('/pets/7', '-X', 'DELETE')).toMatch(/^\{"code":503,"message":"Service unavailable"\} 503/);
  expect(ollama.requests).toHaveLength(2);
});

test('the client calls FastAPI by the spec that it serves, and schemathesis passes our server with that 3.1 spec', async () => {
  const remote_addr = await pythonServer(
    `import sys, uvicorn
from typing import Annotated, Literal
from fastapi import FastAPI, Header, HTTPException, Query
from pydantic import BaseModel, Field
class Note(BaseModel):
    text: str = Field(max_length=30)
    kind: Literal['todo'] = 'todo'
    rank: int | None = None
app, notes = FastAPI(), {}
refusals = {404: {'description': 'Missing'}, 415: {'description': 'Not JSON'}}
@app.put('/notes/{name}', operation_id='putNote', responses=refusals)
def put(name: str, note: Note) -> Note:
    notes[name] = note
    return note
@app.get('/notes/{name}', operation_id='getNote', responses=refusals)
def get(name: str) -> Note:
    if name not in notes: raise HTTPException(404)
    return notes[name]
@app.get('/echo', operation_id='echo')
def echo(tag: Annotated[list[int], Query()] = [], x_who: Annotated[str, Header()] = '') -> list[list[int | str]]:
    return [tag, [*notes, x_who]]
uvicorn.run(app, host='127.0.0.1', port=int(sys.argv[1]))`,
    'Uvicorn running',
  );
  const rig = testEngine();
  const call = (operation_id, more) => ({ type: 'execute_operation', operation_id, ...more });
  const path_params = { name: 'é ?#&' };
  const steps = [
    call('putNote', { path_params, body: { text: 'Buy' } }),
    call('GET /notes/{name}', { path_params }),
    call('echo', { query_params: { tag: [1, 2] }, headers: { 'X-Who': 'me' } }),
    call('getNote', { path_params: { name: 'other' } }),
  ];
  expect((await rig.connect({ protocol: 'openapi', remote_addr, steps })).failure).toBeUndefined();
  const note = '{"text":"Buy","kind":"todo","rank":null}';
  expect(rig.printed()).toBe(`${note}\n${note}\n[[1,2],["é ?#&","me"]]\n404 Not Found: {"detail":"Not Found"}\n`);

  const served = await curl(`http://${remote_addr}/openapi.json`);
  expect(JSON.parse(served).openapi).toMatch(/^3\.1/);
  const { url } = await rig.serve({ protocol: 'openapi', startup_params: { spec: served } });
  expect(await schemathesis(`${url}/openapi.json`, url)).toMatch(/Tested: 3\b/);
});
