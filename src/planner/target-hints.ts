// The hosts that a sentence about a proxy lets it reach. Only code reads them, so that no model can choose one.
import { mainEvent, type WrittenRule } from '../answer/written-rules.ts';
import type { ServerDefinition } from '../kit/server.ts';
import { clausesWithJoints, joined, saysNothing } from './clauses.ts';
import { outsideQuotes } from './mentions.ts';

const HOST =
  /(?<![\w./@*-])(?:(https?):\/\/)?((?:\*\.)?(?:[a-z\d][\w-]*\.)+[a-z][\w-]*|\d{1,3}(?:\.\d{1,3}){3}|localhost|\[[\da-f:]+\])(:\d+)?(?![\w-])/gi;
const ALLOWS =
  /\b(?:only|allow|permit|lets?|letting|forward|pass|relay|through|(?:may|can)\s+(?:reach|connect))\w*\b/gi;
const DENIES = /\b(?:not|never|no|except|but|unless|block|den[yi]|refus|forbid|reject)\w*\b|n't\b/i;
const EVERY_HOST =
  /\b(?:everything|anything|(?:all|any|every)\s+(?:other\s+)?(?:hosts?|sites?|traffic|requests|connections|targets?))(?:\s+else)?\b/i;
const ASIDE = /\b(?:traffic|requests|connections|access|hosts?|sites?|or)\b/gi;

export function hostsIn(text: string): string[] {
  return [...text.matchAll(HOST)].map(
    ([, scheme, host = '', port]) => host.toLowerCase() + (port ?? (scheme ? `:${scheme.length > 4 ? 443 : 80}` : '')),
  );
}

/** The hosts that a sentence has things forwarded to. */
export function destinationsIn(sentence: string): string[] {
  const named = clausesWithJoints(sentence).flatMap((clause) => {
    const plain = outsideQuotes(clause);
    const [, verb, hosts = ''] = /^(.*\b(?:forward|relay|send|pass)\w*\b).*?\bto\s+(\S+)/is.exec(plain) ?? [];
    return verb && !DENIES.test(verb) ? hostsIn(hosts.replace(/^(?:tcp|udp):\/\//i, '')) : [];
  });
  return [...new Set(named)];
}

/** A small model keeps the path of a URL, and loses its host. */
export function withHost(rule: WrittenRule, { events }: ServerDefinition, sentence: string): WrittenRule {
  const { host, path } = rule.when;
  if (host || !path || !events[mainEvent(events)]?.keys?.includes('host')) return rule;
  const owners = [...sentence.matchAll(HOST)].filter((found) =>
    sentence.startsWith(String(path), found.index + found[0].length),
  );
  return owners.length === 1 ? { ...rule, when: { host: String(owners[0]?.[2]), ...rule.when } } : rule;
}

/** A clause that says nothing else is taken out, since what is allowed is passed on with no rule. */
export function takeTargets(sentence: string, protocolWord: string): { targets: string[]; rest: string } {
  const targets: string[] = [];
  let isAllowing = false;
  const others = clausesWithJoints(sentence).filter((clause) => {
    const plain = outsideQuotes(clause);
    const [said = ''] = plain.split(/\b(?:except|but)\b/i);
    const isList = (text: string): boolean =>
      saysNothing(text.replace(HOST, '').replace(EVERY_HOST, '').replace(ALLOWS, '').replace(ASIDE, ''), protocolWord);
    // "Only" allows nothing in a clause that goes on to say what the host answers.
    const hasCue = (said.match(ALLOWS) ?? []).some((word) => !/^only$/i.test(word) || isList(said));
    const isContinued = isAllowing && isList(said);
    isAllowing = (hasCue || isContinued) && !DENIES.test(said);
    const found = isAllowing
      ? [...hostsIn(said), ...(EVERY_HOST.test(said) && !hostsIn(said).length ? ['*'] : [])]
      : [];
    targets.push(...found);
    // What follows "except" or "but" is the opposite.
    if (said !== plain) isAllowing = false;
    return found.length === 0 || !isList(plain.replace(/\bbut\s*$/i, ''));
  });
  if (targets.length === 0) return { targets, rest: sentence };
  return {
    targets: [...new Set(targets)],
    rest: others.every((clause) => saysNothing(clause, protocolWord)) ? '' : joined(others),
  };
}
