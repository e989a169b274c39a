import { type Cluster, type Node, selectsCluster } from '#model';
import type { Fleet } from '../fleet/fleet.js';
import { progressIn } from '../rollout/waves.js';
import { type DesiredState, desiredStateOf, fingerprintOf } from './desired-state.js';
import type { NodeIndex } from './node-index.js';
import type { RecordedCommit } from './node-records.js';

/** Whether a resource's rollouts act in the cluster, and so need its summary, whatever its nodes record. */
function reaches(fleet: Fleet, key: string, cluster: Cluster): boolean {
  if (fleet.isGone(key)) return false;
  const { keptCommits = [] } = cluster;
  if (keptCommits.some((commit) => fleet.state.rollouts.get(String(commit))?.key === key)) return true;
  return fleet
    .followed(key)
    .some(
      (rollout) =>
        progressIn(rollout, cluster.name).state !== 'unreleased' ||
        fleet.clusterSelectors(rollout).some((selector) => selectsCluster(selector, cluster)),
    );
}

/**
 * Keeps one cluster's desired state down to the resources that concern it: those that reach the cluster, and those
 * that its nodes still have something of. The nodes themselves say what they have. So a resource comes back, however
 * long ago it was deleted, before a node that records it is decided on.
 *
 * Each method that returns a boolean says whether `state` has changed, and the cluster's nodes must be decided again.
 */
export class DesiredStateTracker {
  state: DesiredState;
  private fingerprint?: string;
  /** The resources that are in `state` only because nodes have something of them. */
  private leftOnNodes: string[] = [];

  /** `nodeIndex` must already hold the reports that the last owner stored. */
  constructor(
    private fleet: Fleet,
    private cluster: Cluster,
    private readonly nodeIndex: NodeIndex,
  ) {
    for (const report of nodeIndex.reports.values()) if (!report.gone) nodeIndex.records.assume(report);
    this.state = desiredStateOf(fleet, cluster, []);
    this.update();
  }

  /** Takes a new version of the control state. */
  follow(fleet: Fleet, cluster: Cluster): boolean {
    [this.fleet, this.cluster] = [fleet, cluster];
    return this.update();
  }

  /** Takes a node as the cache has it, or its deletion. Call it before the node is decided on. */
  observe(name: string, node: Node | undefined): boolean {
    const { records, reports } = this.nodeIndex;
    if (!node) {
      records.forget(name);
      return false;
    }
    const added = records.read(node, reports.get(name));
    const isMissing = (key: string) => this.fleet.lineages.has(key) && !this.state.resources.has(key);
    return added.some(({ key }) => isMissing(key)) && this.update();
  }

  /** Drops the resources that the last node has let go of. Call it before the cluster is decided on. */
  prune(): boolean {
    const due =
      this.leftOnNodes.some((key) => !this.isLeftOnNodes(key)) ||
      [...this.state.retired.keys()].some((key) => this.nodeIndex.records.of(key).length === 0);
    return due && this.update();
  }

  private isLeftOnNodes(key: string): boolean {
    const { fleet, nodeIndex } = this;
    const { commit, at, action } = fleet.revision(fleet.current(key));
    // A node that has carried out a deletion may keep what was observed of its host for good, which asks for nothing more.
    const isUndone = (recorded: RecordedCommit) =>
      action === 'delete' && recorded.at === at && (recorded.has === 'observed' || recorded.has === 'unread');
    const isLeft = !nodeIndex.records.of(key).every(isUndone);
    // A node that failed is listed until someone deals with it, even if it has since been deleted.
    return isLeft || nodeIndex.hasProblems(commit);
  }

  private update(): boolean {
    const { fleet, cluster, nodeIndex } = this;
    const reaching = new Set(fleet.keysInForce.filter((key) => reaches(fleet, key, cluster)));
    const named = new Set([...nodeIndex.records.keys, ...nodeIndex.resourcesWithProblems()]);
    const others = [...named].filter((key) => fleet.lineages.has(key) && !reaching.has(key));
    this.leftOnNodes = others.filter((key) => this.isLeftOnNodes(key));
    const keys = [...reaching, ...this.leftOnNodes];
    const retired = others
      .filter((key) => !this.leftOnNodes.includes(key) && nodeIndex.records.of(key).length > 0)
      .sort()
      .map((key) => [key, fleet.current(key).commit] as const);
    const fingerprint = fingerprintOf(fleet, cluster, keys) + JSON.stringify(retired);
    if (fingerprint === this.fingerprint) return false;
    this.fingerprint = fingerprint;
    this.state = { ...desiredStateOf(fleet, cluster, keys), retired: new Map(retired) };
    return true;
  }
}
