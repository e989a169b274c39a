import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { batchRoom } from '../src/cluster/ramp.js';
import { batchCount } from '../src/plan/estimate.js';

const ramps = fc.oneof(
  fc.record({ type: fc.constant('fixed' as const), initial: fc.integer({ min: 1, max: 12 }) }),
  fc.record({
    type: fc.constantFrom('linear' as const, 'exponential' as const),
    initial: fc.integer({ min: 1, max: 12 }),
    step: fc.integer({ min: 2, max: 4 }),
  }),
);

test('the room that a ramp leaves is that of batches taken one after another, and a plan counts the same batches', () => {
  const property = fc.property(ramps, fc.integer({ min: 1, max: 20 }), (ramp, most) => {
    let [size, proved] = [ramp.initial, 0];
    for (let batch = 1; batch <= 12; batch++) {
      for (let left = Math.min(size, most); left > 0; left--)
        expect(batchRoom(ramp, most, proved++)).toBe(left);
      expect(batchCount(proved, most, ramp)).toBe(batch);
      if (ramp.type !== 'fixed') size = ramp.type === 'linear' ? size + ramp.step : size * ramp.step;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
