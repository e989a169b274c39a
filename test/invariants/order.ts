import { type Node, type NodeSelector, selectsLabelsAndName, selectsNode } from '#model';
import { heldBy, ready } from './annotation.js';
import type { InLine, Limits, RolloutLimits, Wanted } from './history.js';
import type { Replay, Rule, Version, Write } from './replay.js';

const IGNORED = /\/ignore$/;

/** No history selects by age. */
const selects = (nodes: NodeSelector, node: Node) => selectsNode(nodes, node, node.createdAt);

/** Whether the node is to take the commit, and has not. */
function owes({ node, state }: Version, { key, at, nodes, skipped }: Wanted): boolean {
  const { records } = state;
  const isHeldWhileDown =
    !ready(node) && state.cordon?.by.some((owner) => owner.startsWith('NodeMaintenance/'));
  if (heldBy(state).length > 0 || isHeldWhileDown || state.replaced) return false;
  if (skipped === 'all' || skipped.includes(node.name)) return false;
  if (Object.keys(node.labels).some((label) => IGNORED.test(label))) return false;
  // A later commit has undone the resource there, which takes the record away.
  if ((state.undone?.[key] ?? 0) > at) return false;
  const record = records?.[key];
  // A node that has left the selector keeps such a record for the facts about its host.
  if (record?.phase === 'Pending' && !record.touched && !selects(nodes, node)) return false;
  if (record && record.at >= at)
    return record.at === at && record.phase !== 'Done' && record.phase !== 'Excused';
  // A node follows only one ImagePool, and Windows nodes take no host work.
  if (key.startsWith('NodeReplacement/') && 'node-role.kubernetes.io/control-plane' in node.labels)
    return false;
  const eligible = !key.startsWith('ImagePool/') && node.labels['kubernetes.io/os'] !== 'windows';
  return eligible && selects(nodes, node);
}

/** A resource's selector does not see the labels that only the resource itself has set. */
function withoutLabelsOf(key: string, { node, state }: Version): Node {
  const labels = new Map<string, string | undefined>(Object.entries(node.labels));
  for (const [id, { by, was }] of Object.entries(state.claims ?? {}))
    if (id.startsWith('label:') && by.join() === key) labels.set(id.slice('label:'.length), was);
  const left = [...labels].flatMap(([label, value]) =>
    value === undefined ? [] : [[label, value] as const],
  );
  return { ...node, labels: Object.fromEntries(left) };
}

/** A commit has the place of the oldest of its resource that selects the node, and that the node has not finished. */
function placeOf(commit: number, limits: RolloutLimits, version: Version): number {
  const { key, inLine } = limits;
  const [node, { state }] = [withoutLabelsOf(key, version), version];
  const record = state.records?.[key];
  // Its order was judged when it began. The record no longer says whose place it took then.
  if (record?.at === limits.at && record.phase === 'Pending' && record.touched) return 0;
  // A record that is Pending and untouched only carries observed state: the node has started nothing.
  const started = record?.phase === 'Pending' && !record.touched ? undefined : record;
  const isBehindIt = (at: number) =>
    at <= (state.undone?.[key] ?? 0) ||
    (started !== undefined && (at < started.at || (at === started.at && started.phase === 'Done')));
  // Fields choose only who starts host work.
  const isMeant = ({ at, nodes }: InLine['replaces'][number]) =>
    at === started?.at && !key.startsWith('NodePatch/')
      ? selectsLabelsAndName(nodes, node)
      : selects(nodes, node);
  return inLine?.replaces.find((each) => !isBehindIt(each.at) && isMeant(each))?.commit ?? commit;
}

/** The commits that come before this one on the node, if it came to the node in its waves and not by catching up. */
function aheadOf({ rollouts }: Limits, commit: number, version: Version): number[] {
  const own = rollouts[commit];
  if (!own?.inLine || version.node.createdAt > own.inLine.releasedAt) return [];
  const [{ priority }, place] = [own.inLine, placeOf(commit, own, version)];
  return Object.entries(rollouts).flatMap(([other, limits]) => {
    const { inLine } = limits;
    // `after` may have moved it back in line, by any distance.
    if (!inLine || inLine.after) return [];
    const earlier =
      inLine.priority === priority
        ? placeOf(Number(other), limits, version) < place
        : inLine.priority < priority;
    return earlier ? Number(other) : [];
  });
}

/** The commits whose turn on the node begins with this write. A new node goes by rules of its own. */
function turnsBegun(replay: Replay, { time, before, after: { node, state } }: Write) {
  const tracked = replay.named(node.name);
  if (!tracked || replay.isNew(tracked, time) || before.state.joining) return [];
  return (state.last ?? []).filter(({ key, at, from, to, reason }) => {
    const record = before.state.records?.[key];
    const repeats = record?.at === at && record.phase === 'Done';
    // A node that already has what a commit asks is Done without a turn.
    const begins = to === 'Done' ? key.startsWith('NodePatch/') : to === state.active?.phase;
    return from === 'Pending' && begins && reason === undefined && !repeats;
  });
}

/** No verb, halt or failure lets a later change pass an earlier one. */
export const changesKeepTheirOrder: Rule = (replay, complain) => ({
  write(write) {
    const { time, before, after } = write;
    for (const { key, commit } of turnsBegun(replay, write)) {
      // Drover may have gone by any recent limits that have this commit, so it is at fault only if all of them agree.
      const passed = replay
        .recentLimits(time)
        .filter(({ rollouts }) => rollouts[commit])
        .map((limits) =>
          aheadOf(limits, commit, before).filter((other) => {
            const earlier = limits.rollouts[other];
            const wanted = earlier?.inLine && { ...earlier, ...earlier.inLine };
            return wanted && wanted.key !== key && owes(before, wanted) && owes(after, wanted);
          }),
        );
      const other = passed[0]?.find((each) => passed.every((commits) => commits.includes(each)));
      if (other !== undefined)
        complain(after.node.name, `started commit ${commit} of ${key} ahead of commit ${other}`);
    }
  },
});

/** No node starts a commit while any node of its cluster has yet to take a resource in its `after`. */
export const afterHolds: Rule = (replay, complain) => {
  const versions = new Map<string, (Version & { time: number })[]>();

  /** A node that Drover must have known to owe it, since it has done so for as long as news may take. */
  const owing = (wanted: Wanted, time: number) =>
    [...replay.nodes.values()].find((tracked) => {
      const all = versions.get(tracked.node.uid) ?? [];
      const first = all.findLastIndex((each) => each.time <= time - replay.notice);
      if (first < 0 || tracked.deletedAt !== undefined || replay.isNew(tracked, time - replay.notice))
        return false;
      return all
        .slice(first)
        .every(
          (each) => !each.state.joining && owes({ ...each, node: withoutLabelsOf(wanted.key, each) }, wanted),
        );
    });

  return {
    event(event) {
      const tracked = event.type === 'node' && replay.nodes.get(event.node.uid);
      if (!tracked) return;
      const all = versions.get(tracked.node.uid) ?? [];
      versions.set(tracked.node.uid, all);
      all.push({ ...tracked, time: event.time });
    },
    write(write) {
      const { time, after } = write;
      for (const { key, commit } of turnsBegun(replay, write)) {
        if (after.state.active?.demand ?? !after.state.records?.[key]) continue;
        const blockers = replay
          .recentLimitsOf(commit, time)
          .filter(({ held }) => !held)
          .map(({ inLine }) =>
            (inLine?.after ?? []).flatMap((wanted) => {
              const node = owing(wanted, time)?.node.name;
              return node === undefined ? [] : `${node} had taken ${wanted.key}`;
            }),
          );
        if (blockers.length > 0 && blockers.every(({ length }) => length > 0))
          complain(after.node.name, `started ${key} before ${blockers[0]?.join(' and ') ?? ''}`);
      }
    },
  };
};
