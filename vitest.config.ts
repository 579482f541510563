import { defineConfig } from 'vitest/config';

const shared = { setupFiles: ['test/support/private-folders.ts'], testTimeout: 60_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    // The sandbox's worker, the embedded model's process and the command itself run from dist.
    globalSetup: ['test/support/build.ts'],
    // Most tests wait on another process, so no core is held back.
    maxWorkers: '100%',
    projects: [
      {
        test: {
          ...shared,
          name: 'unit',
          include: ['test/**/*.test.ts', 'examples/**/*.test.ts'],
          exclude: ['test/interop/**', 'test/package/**', 'test/real-models/**'],
        },
      },
      { test: { ...shared, name: 'interop', include: ['test/interop/**/*.test.ts'], testTimeout: 120_000 } },
      { test: { ...shared, name: 'package', include: ['test/package/*.test.ts'], testTimeout: 600_000 } },
      {
        test: {
          name: 'models',
          include: ['test/real-models/**/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 900_000,
          fileParallelism: false,
        },
      },
    ],
  },
});
