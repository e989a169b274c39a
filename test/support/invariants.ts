import { expect } from '@jest/globals';
import { type JournalEntry, TASK_LABEL, type Transition } from '#model';
import type { Drover } from './drover.js';
import { eventually } from './eventually.js';
import type { History, NodeVersion } from './history.js';

/** Each version in which Drover wrote, with the version before it. */
export async function writesIn(history: History): Promise<{ before: NodeVersion; after: NodeVersion }[]> {
  const latest = new Map<string, NodeVersion>();
  return (await history.nodes()).flatMap((after) => {
    const before = latest.get(after.uid);
    latest.set(after.uid, after);
    return before && after.state && after.state.seq !== before.state?.seq ? [{ before, after }] : [];
  });
}

async function writeViolations(history: History): Promise<string[]> {
  return (await writesIn(history)).flatMap(({ before, after }) => {
    const [was, is] = [before.node.unschedulable, after.node.unschedulable];
    const [owned, owns] = [before.state?.cordon?.placed, after.state?.cordon?.placed];
    const broken = {
      'was written from a stale read': after.state?.seq !== (before.state?.seq ?? 0) + 1,
      'was cordoned without a record of the owner': !was && is && !owns,
      "lost a cordon that was not Drover's": was && !is && !owned,
      'was uncordoned but still has an owner of the cordon': was && !is && after.state?.cordon !== undefined,
    };
    return Object.entries(broken).flatMap(([what, so]) =>
      so ? `${after.name} ${what} at ${after.revision}` : [],
    );
  });
}

async function podViolations(history: History): Promise<string[]> {
  const pods = (await history.pods()).filter(({ object }) => object.metadata?.labels?.[TASK_LABEL]);
  const nodes = await history.nodes();
  return pods.flatMap(({ type, name, revision, object }) => {
    if (type !== 'ADDED') return [];
    const earlier = nodes.filter(
      (version) => version.name === object.spec?.nodeName && version.revision < revision,
    );
    const announced = earlier.find(
      ({ state }) => state?.active?.intent && name.includes(state.active.intent.id),
    );
    if (!announced) return `${name} was made before its intent was on the node`;
    const reboots = object.metadata?.labels?.[TASK_LABEL] === 'reboot';
    return reboots && !announced.node.unschedulable
      ? `${name} was made for a node that was not cordoned`
      : [];
  });
}

/** Checks what must hold of any history: one write for an effect and its record, and the intent before the pod. */
export async function expectSafeHistory({ history }: { history: History }): Promise<void> {
  expect([...(await writeViolations(history)), ...(await podViolations(history))]).toEqual([]);
}

const describe = (node: string | undefined, { key, commit, from, to }: Transition | JournalEntry) =>
  [node, key, commit, from, to].join(' ');

/** Checks that the journal has each transition that the cluster's nodes recorded, exactly once. */
export async function expectJournalled(
  drover: Drover,
  { name, history }: { name: string; history: History },
) {
  await eventually(async () => {
    const stored = (await writesIn(history)).flatMap(({ after }) =>
      (after.state?.last ?? []).map((transition) => describe(after.name, transition)),
    );
    const journalled = (await drover.journal())
      .filter((entry) => entry.type === 'node' && entry.cluster === name && entry.to)
      .map((entry) => describe(entry.node, entry));
    expect(stored).not.toEqual([]);
    expect(journalled.sort()).toEqual(stored.sort());
  }, 20_000);
}
