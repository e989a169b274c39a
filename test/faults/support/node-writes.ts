import { CLAIM_NAME, type Claim, type WirePod } from '#kube';
import { StoredReplacements, type JournalEntry, type NodeReport } from '#model';
import { isNodeWrite, isPodCreation, type ProxiedRequest } from '../../support/index.js';
import type { Command } from './redis-proxy.js';

export interface CrashPoint {
  when: 'before' | 'after';
  /** Such as `node patch 3` or `grant 1`. */
  write: string;
}

/** A sort of write, and what tells it from others of that sort but not from its own repeats. */
type Write = [sort: string, identity: unknown];

/** A patch names the state that it tests for and the one that it writes. A node's first has none to test for. */
const sequenceNumbersIn = (patch: string): string | undefined => patch.match(/\\"seq\\":\d+/g)?.join();

function nodeOf([verb, key, ...rest]: Command): string | undefined {
  const [, table, , last] = String(key).split(':');
  if (table === 'journal') return last ?? (JSON.parse(String(rest.at(-1))) as JournalEntry).node;
  return table === 'cluster' && last !== 'lease'
    ? String(rest[verb === 'ZADD' ? 1 : 0]).split('/')[0]
    : undefined;
}

/**
 * Follows each node's writes to Kubernetes and to Redis, and lets none through from its crash point on. What is stored
 * of that node is then what a death at that point leaves, so one kill -9 serves any number of points.
 */
export class NodeWrites {
  /** The nodes that have come to their crash points. */
  readonly cutOff = new Set<string>();
  lastAt = Date.now();
  private readonly seen = new Map<string, Map<string, string>>();
  private readonly podNodes = new Map<string, string>();
  private readonly lastPods = new Map<string, unknown>();

  constructor(private readonly points: ReadonlyMap<string, CrashPoint> = new Map()) {}

  /** The names of a node's writes so far, in order. */
  of(node: string): string[] {
    return [...(this.seen.get(node)?.values() ?? [])];
  }

  admitsRequest(request: ProxiedRequest): boolean {
    const { method, path, query, body } = request;
    // A dry run stores nothing, and one serves every node.
    if (query.has('dryRun') || body.includes('"dryRun"')) return true;
    if (method === 'PUT' && path.endsWith(CLAIM_NAME)) return this.admitsClaim(body);
    const [, , , , node = '', , pod = '', action] = path.split('/');
    if (isNodeWrite(request)) return this.admits(node, [['node patch', sequenceNumbersIn(body)]]);
    if (method === 'DELETE' && path.startsWith('/api/v1/nodes/'))
      return this.admits(node, [['node deletion', node]]);
    if (action === 'eviction') return this.admits(pod.replace(/^app-on-/, ''), [['eviction', pod]]);
    if (isPodCreation(request)) {
      const { metadata: { name = '' } = {}, spec: { nodeName = '' } = {} } = JSON.parse(body) as WirePod;
      this.podNodes.set(name, nodeName);
      return this.admits(nodeName, [['pod creation', name]]);
    }
    const owner = method === 'DELETE' && this.podNodes.get(pod);
    return !owner || this.admits(owner, [['pod deletion', pod]]);
  }

  /** The record of replacements is one object for all nodes, so its crash points are tried with one node at a time. */
  private admitsClaim(body: string): boolean {
    const { replacements = '{"v":1,"items":[]}' } = (JSON.parse(body) as { data: Partial<Claim> }).data;
    const newest = StoredReplacements.parse(JSON.parse(replacements)).items.at(-1);
    if (!newest) return this.cutOff.size === 0;
    return this.admits(newest.node, [['replacement record', newest.by?.uid]]);
  }

  /** One write to Redis serves many nodes. Each node's part of it is stored whole or not at all. */
  admitted(commands: Command[]): Command[] {
    const refused = [...new Set(commands.map(nodeOf))].filter((node) => {
      const own = commands.filter((command) => nodeOf(command) === node);
      return (
        node &&
        !this.admits(
          node,
          own.flatMap((command) => this.writesIn(node, command)),
        )
      );
    });
    return commands.filter((command) => !refused.includes(nodeOf(command)));
  }

  private writesIn(node: string, [verb, key, , value]: Command): Write[] {
    const table = String(key).split(':').at(-1);
    if (verb === 'HSET' && table === 'grants') return [['grant', value]];
    if (verb === 'HSET' && table === 'reports')
      return [['report', (JSON.parse(String(value)) as NodeReport).seq]];
    if (table !== 'launched') return [];
    if (verb === 'HDEL') return [['removal of pod note', this.lastPods.get(node)]];
    this.lastPods.set(node, value);
    return [['pod note', value]];
  }

  private admits(node: string, writes: Write[]): boolean {
    if (this.cutOff.has(node)) return false;
    this.lastAt = Date.now();
    const seen = this.seen.get(node) ?? new Map<string, string>();
    this.seen.set(node, seen);
    for (const [sort, identity] of writes) {
      const id = `${sort}/${String(identity)}`;
      const earlier = [...seen.keys()].filter((each) => each.startsWith(`${sort}/`));
      if (!seen.has(id)) seen.set(id, `${sort} ${earlier.length + 1}`);
    }
    const point = this.points.get(node);
    if (!point || !this.of(node).includes(point.write)) return true;
    this.cutOff.add(node);
    return point.when === 'after';
  }
}
