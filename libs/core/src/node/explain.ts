import {
  type ClusterReport,
  isActivePhase,
  type NodeReport,
  type RolloutStatus,
  type Standing,
} from '#model';
import { queueOf } from '../cluster/tally.js';
import { digest } from '../digest.js';
import { unreachable } from '../rollout/waves.js';
import { QUEUED } from './line.js';

/** The standing that someone asking about the node most likely means. */
function foremost(standings: readonly Standing[]): Standing | undefined {
  const interests: ((standing: Standing) => boolean)[] = [
    ({ phase }) => isActivePhase(phase),
    ({ phase }) => phase === 'Degraded',
    ({ phase, reason }) => phase === 'Pending' && reason !== 'Behind' && reason !== 'Aborted',
    ({ phase }) => phase !== 'Done',
  ];
  return interests.map((interest) => standings.find(interest)).find(Boolean);
}

function refusalOf(
  report: NodeReport,
  commit: number,
  cluster: ClusterReport | undefined,
): string | undefined {
  const { waiting, waitingIn } = cluster?.rollouts[commit] ?? {};
  const request = report.requests.find((each) => each.commit === commit && !each.gate);
  return (request && waitingIn?.[digest(queueOf(request, report))]) ?? waiting;
}

const lowerFirst = (text: string) => text.replace(/^[A-Z](?![A-Z])/, (letter) => letter.toLowerCase());

/** What a node is doing, or why it waits, in one sentence. */
export function explainNode(
  report: NodeReport,
  cluster: ClusterReport | undefined,
  now: number,
  rolloutOf: (key: string) => Pick<RolloutStatus, 'reason'>,
): string {
  const lost = unreachable(cluster, now);
  if (lost) return `Nothing current is known of ${report.name}, because its cluster is unreachable: ${lost}.`;
  const standing = foremost(report.standings);
  if (report.standings.length === 0) return `No resource selects ${report.name}.`;
  if (!standing) {
    const remarks = report.standings.flatMap(({ key, message }) =>
      message ? [`; under ${key}, ${lowerFirst(message).replace(/\.$/, '')}`] : [],
    );
    return `${report.name} has every change that selects it${remarks.join('')}.`;
  }
  const { key, commit, phase, reason, message = '' } = standing;
  let why = message;
  if (reason === QUEUED) why = refusalOf(report, commit, cluster) ?? message;
  if (reason === 'WaitingForWave') why = `${message} ${rolloutOf(key).reason}`;
  const named = phase === 'Degraded' || phase === 'Excused' ? ` (${reason ?? ''})` : '';
  return `${report.name} is ${phase}${named} in ${key}, commit ${commit}: ${why
    .split(/(?<=\.) (?=[A-Z])/)
    .map(lowerFirst)
    .join(' ')
    .replaceAll(/\. (?=[a-z])/g, '; ')}`;
}
