import { test } from '@jest/globals';
import fc from 'fast-check';
import { stringify } from 'safe-stable-stringify';
import { same } from '../src/digest.js';

/** Few keys and values, so that two of these are often alike. */
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom<unknown>(undefined, null, 0, Infinity, '0', ''),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom('a', 'length', 'constructor'), tie('value'), { maxKeys: 2 }),
  ),
}));

test('two values are the same exactly when they would be stored alike', () => {
  fc.assert(
    fc.property(value, value, (a, b) => same(a, b) === (stringify(a) === stringify(b))),
    { seed: 1, numRuns: 5000 },
  );
});

test('a value is the same as what is read back from the store', () => {
  fc.assert(
    fc.property(value, (given) => same({ given }, JSON.parse(JSON.stringify({ given })))),
    { seed: 1 },
  );
});
