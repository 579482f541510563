// A module hook: for a plugin, 'netget-ts' is the copy that runs it, so its folder needs no node_modules.
import type { ResolveHook } from 'node:module';

export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier === 'netget-ts' ? new URL('../index.js', import.meta.url).href : specifier, context);
