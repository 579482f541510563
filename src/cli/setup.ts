import { UsageError } from '../base/errors.ts';
import { obtainPart } from '../base/parts.ts';
import { readSettings, saveSettings } from '../base/settings.ts';
import { choices } from '../base/suggest.ts';
import { HTTP3 } from '../transport/http3-part.ts';
import type { Console } from './console.ts';
import type { Flags } from './flags.ts';

/** Each installs a part, and gives the path of what it made. */
const PARTS: Record<string, (flags: Flags, terminal: Console, signal: AbortSignal) => Promise<string>> = {
  async embedded({ embeddedModel }, terminal, signal) {
    const { installEmbedded } = await import('../model/embedded/install.ts');
    const path = await installEmbedded(
      embeddedModel ?? (await readSettings()).embedded_model,
      terminal,
      terminal.log,
      signal,
    );
    if (embeddedModel)
      await saveSettings({
        embedded_model: embeddedModel.endsWith('.gguf') || /[\\/]/.test(embeddedModel) ? path : embeddedModel,
      });
    return path;
  },
  http3: (_flags, _terminal, signal) => obtainPart(HTTP3, async () => true, signal),
  async ca() {
    await (await import('../transport/local-ca.ts')).localCa();
    return (await import('../transport/ca-files.ts')).caPath();
  },
};

export async function setUp(flags: Flags, terminal: Console, signal: AbortSignal): Promise<void> {
  const name = String(flags.setup);
  const install = Object.hasOwn(PARTS, name) && PARTS[name];
  if (!install) throw new UsageError(`--setup: there is no part "${name}". ${choices(name, Object.keys(PARTS))}.`);
  terminal.print(`${await install(flags, terminal, signal)}\n`);
}
