import { STATE } from './annotation.js';
import type { Rule } from './replay.js';

const STATE_LIMIT = 16 * 1024;

/** Each write builds on the one before, so of two workers with the same job only one succeeds. */
export const writesFollowEachOther: Rule = (_replay, complain) => ({
  write({ before, after: { node, state } }) {
    if (state.seq !== before.state.seq + 1)
      complain(node.name, `went from write ${before.state.seq} to write ${state.seq}`);
    if ((node.annotations[STATE]?.length ?? 0) > STATE_LIMIT) complain(node.name, 'has too large a state');
  },
});

/** A node never moves to an older commit of a resource. */
export const commitsOnlyAdvance: Rule = (_replay, complain) => ({
  write({ before, after: { node, state } }) {
    for (const [key, { at, commit }] of Object.entries(state.records ?? {})) {
      const old = before.state.records?.[key];
      if (old && at < old.at && (old.touched ?? old.phase !== 'Pending'))
        complain(node.name, `went back from commit ${old.commit} of ${key} to commit ${commit}`);
    }
  },
});

/** The write that changes a phase says so, or the journal could not be made up after a crash. */
export const transitionsAreRecorded: Rule = (_replay, complain) => ({
  write({ before, after: { node, state } }) {
    const [was, is] = [before.state.active, state.active];
    if (was?.key === is?.key && was?.phase === is?.phase) return;
    const moves = state.last ?? [];
    if (was && !moves.some(({ key, from }) => key === was.key && from === was.phase))
      complain(node.name, `left ${was.phase} of ${was.key} with no transition`);
    if (is && !moves.some(({ key, to }) => key === is.key && to === is.phase))
      complain(node.name, `entered ${is.phase} of ${is.key} with no transition`);
  },
});
