import type { LoadedPart } from '../base/parts.ts';

const VERSION = '0.9.0';

export const HTTP3: LoadedPart = {
  name: `http3-${VERSION}`,
  packages: { '@currentspace/http3': VERSION },
  setup: 'http3',
  about: 'HTTP/3 (120 MB from npm)',
  platforms: ['linux-x64', 'linux-arm64', 'darwin-arm64'],
};
