import type { Count } from '#model';
import { ready } from './annotation.js';
import type { Limits } from './history.js';
import type { Replay, Rule, Tracked, Write } from './replay.js';

/**
 * How old the news behind an admission may be. Drover's own work counts at once; what others do to nodes, and what
 * users ask, counts once it has stood for this long.
 */
const NOTICE = 45_000;

const NEW_FOR = 15 * 60_000;

const isNew = ({ node, state, firstReadyAt = Infinity }: Tracked, time: number) =>
  Boolean(state.joining?.length) || (firstReadyAt > time && time - node.createdAt < NEW_FOR + NOTICE);

const inService = ({ nodes }: Replay, time: number) =>
  [...nodes.values()].filter((each) => each.deletedAt === undefined && !isNew(each, time));

/** The most generous reading of a limit among those that Drover could still have been going by. */
function allowance(replay: Replay, time: number, limit: (limits: Limits) => Count | undefined): number {
  const size = [...replay.nodes.values()].filter(({ deletedAt = time }) => deletedAt >= time - NOTICE).length;
  const counts = recentLimits(replay, time).map((limits) => limit(limits) ?? Infinity);
  return Math.max(
    ...counts.map((count) =>
      typeof count === 'number' ? count : Math.max(1, Math.floor((size * parseInt(count, 10)) / 100)),
    ),
  );
}

function recentLimits({ limits }: Replay, time: number): Limits[] {
  const first = limits.findLastIndex((each) => each.time <= time - NOTICE);
  return limits.length > 0 ? limits.slice(Math.max(0, first)) : [{}];
}

/** The change that a write gives a place to, unless the node is new and so outside the budgets. */
function admitted(replay: Replay, { time, before, after }: Write) {
  const { active } = after.state;
  const tracked = replay.named(after.node.name);
  const began = after.state.last?.some(
    ({ key, from, to }) => key === active?.key && from === 'Pending' && to !== from,
  );
  return began && active?.place && tracked && !isNew(tracked, time) && !before.state.joining
    ? active
    : undefined;
}

const names = (nodes: Tracked[]) => nodes.map(({ node }) => node.name).join(', ');

export const maxNodesHolds: Rule = (replay, complain) => ({
  write(write) {
    const change = admitted(replay, write);
    if (change?.place?.lane !== 'work') return;
    const working = inService(replay, write.time).filter(
      ({ state: { active } }) =>
        active?.key === change.key && active.place?.lane === 'work' && !active.unready,
    );
    const most = allowance(replay, write.time, ({ rollouts }) => rollouts?.[change.commit]?.maxNodes);
    if (working.length > most)
      complain(
        write.after.node.name,
        `was admitted to ${change.key} past maxNodes ${most}: ${names(working)}`,
      );
  },
});

export const maxUnavailableHolds: Rule = (replay, complain) => ({
  write({ time, before, after: { node, state } }) {
    const tracked = replay.named(node.name);
    const takesRoom = ready(node) && !before.node.unschedulable && state.cordon?.placed;
    // A change that is uncordoned from outside keeps the room that it was given.
    const hadRoom = before.state.active?.touched && before.state.active.place?.cordon;
    if (!takesRoom || hadRoom || !tracked || isNew(tracked, time) || before.state.joining) return;
    const out = inService(replay, time).filter(
      (other) =>
        other !== tracked &&
        other.outSince !== undefined &&
        ((other.outSince <= time - NOTICE && !isNew(other, time - NOTICE)) || other.state.cordon?.placed),
    );
    const most = allowance(replay, time, ({ maxUnavailable }) => maxUnavailable);
    if (out.length >= most)
      complain(node.name, `was cordoned past maxUnavailable ${most}, beside ${names(out)}`);
    const peers = out.filter(isControlPlane);
    if (isControlPlane(tracked) && peers.length > 0)
      complain(node.name, `was cordoned while the control-plane node ${names(peers)} was unavailable`);
  },
});

const isControlPlane = ({ node }: Tracked) => 'node-role.kubernetes.io/control-plane' in node.labels;

export const haltsHold: Rule = (replay, complain) => ({
  write({ time, before, after: { node, state } }) {
    for (const { key, commit, at, from, to, reason } of state.last ?? []) {
      if (from !== 'Pending' || to === 'Pending' || reason !== undefined || state.active?.demand) continue;
      const limits = recentLimits(replay, time).map(({ rollouts }) => rollouts?.[commit] ?? {});
      const record = before.state.records?.[key];
      const kept = record?.at === at && record.phase === 'Done';
      if (limits.every(({ held, aborted }) => held === true || (aborted && !kept)))
        complain(node.name, `started commit ${commit} of ${key}, which is held`);
      // After an abort a node keeps what it has, whatever becomes of others.
      if (kept && limits.some(({ aborted }) => aborted)) continue;
      const forgivenAt = limits.at(-1)?.forgivenAt ?? 0;
      const degraded = inService(replay, time).filter(({ state: { records } }) => {
        const { phase, failure, at: failedAt } = records?.[key] ?? {};
        return (
          phase === 'Degraded' &&
          failedAt === at &&
          failure &&
          failure.at > forgivenAt &&
          failure.at <= time - NOTICE
        );
      });
      const most = allowance(replay, time, ({ rollouts }) => rollouts?.[commit]?.degradedPerCluster);
      if (to !== 'Done' && degraded.length >= most)
        complain(node.name, `started ${key} although ${names(degraded)} had failed it`);
    }
  },
});
