import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

// No test touches the developer's own settings, models, CA or backends. Nothing listens on port 2.
const home = mkdtempSync(join(tmpdir(), 'netget-home-'));
process.env.XDG_DATA_HOME = join(home, 'data');
process.env.XDG_CONFIG_HOME = join(home, 'config');
process.env.OLLAMA_HOST = '127.0.0.1:2';
process.env.HF_ENDPOINT = 'http://127.0.0.1:2';
delete process.env.NETGET_API_KEY;
delete process.env.OPENAI_API_KEY;

afterAll(() => rmSync(home, { recursive: true, force: true }));
