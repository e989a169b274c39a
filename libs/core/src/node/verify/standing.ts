import type { ChangeStatus } from '#model';
import { whyNoTasks } from '../../preflight/node-check.js';
import { isLeftAlone } from '../resource/left-alone.js';
import type { ResourceState } from '../resource/resource-state.js';

/** A node that has not begun its check by then is left unchecked, so that a request cannot start pods weeks later. */
export const VERIFY_WITHIN = 60 * 60_000;

/** Where the node stands with the last `drover verify` of a resource. Nothing, if that does not concern it. */
export function verificationOf(resource: ResourceState): ChangeStatus['verification'] {
  const { revision, progress, blocker } = resource.desired.current;
  const { verifyAt } = progress;
  if (verifyAt === undefined) return undefined;

  const { next, record, kind, selection } = resource;
  if (!resource.hasFinished(revision) || !resource.wantedBy(revision) || isLeftAlone(resource))
    return undefined;
  if (next.node.createdAt > verifyAt || kind.describe?.(resource.context(revision)).exempt) return undefined;

  const check = record?.check;
  if (check && check.time > verifyAt) return check.result === 'unknown' ? 'unchecked' : check.result;
  if (next.state.verification?.key === resource.key) return 'waiting';
  const mayStart =
    next.ready &&
    next.now < verifyAt + VERIFY_WITHIN &&
    blocker?.reason !== 'Paused' &&
    selection.ignoreLabel === undefined &&
    whyNoTasks(next.node) === undefined;
  return mayStart ? 'waiting' : 'unchecked';
}
