import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { formatSelector, type Labels, parseSelector, Selector, selects } from '#model';

const key = fc.constantFrom('env', 'example.com/ring', 'constructor');
const value = fc.constantFrom('a', 'b.c', '1');
const labels = fc.dictionary(key, value, { maxKeys: 3, noNullPrototype: true });

/** A term as kubectl takes it, with what it means. */
const term = fc.tuple(key, value, value).chain(([name, x, y]) => {
  const of = (given: Labels) => new Map(Object.entries(given)).get(name);
  return fc.constantFrom<[string, (given: Labels) => boolean]>(
    [`${name}=${x}`, (given) => of(given) === x],
    [`${name} == ${x}`, (given) => of(given) === x],
    [`${name}!=${x}`, (given) => of(given) !== x],
    [`${name} in (${x}, ${y})`, (given) => of(given) === x || of(given) === y],
    [`${name} notin (${x},${y})`, (given) => of(given) !== x && of(given) !== y],
    [name, (given) => of(given) !== undefined],
    [`!${name}`, (given) => of(given) === undefined],
  );
});

test('a selector in text selects exactly the labels that meet each of its terms', () => {
  fc.assert(
    fc.property(fc.array(term, { minLength: 1, maxLength: 4 }), labels, (terms, given) => {
      const selector = parseSelector(terms.map(([text]) => text).join(', '));
      expect(selects(selector, given)).toBe(terms.every(([, holds]) => holds(given)));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('matchLabels and matchExpressions must both hold', () => {
  const selector = Selector.parse({
    matchLabels: { a: '' },
    matchExpressions: [{ key: 'b', operator: 'Exists' }],
  });
  const candidates: Labels[] = [{ a: '', b: 'x' }, { a: '' }, { b: 'x' }];
  expect(candidates.map((each) => selects(selector, each))).toEqual([true, false, false]);
});

test.each(['', ' ', ',', 'a,', '=b', 'a=b=c', 'a in ()', 'a in (b', 'a b', '!', '!a=b', 'a>1'])(
  '%j is refused',
  (text) => {
    expect(() => parseSelector(text)).toThrow('is not a label selector');
  },
);

test.each([
  [undefined],
  [null],
  [{}],
  [[]],
  ['All'],
  ['*'],
  [{ matchLabels: {} }],
  [{ matchExpressions: [] }],
  [{ matchlabels: { a: 'b' } }],
  [{ matchExpressions: [{ key: 'a', operator: 'NotIn', values: [] }] }],
  [{ matchExpressions: [{ key: 'a', operator: 'Exists', values: ['b'] }] }],
  [JSON.parse('{"matchLabels":{"__proto__":"x"}}')],
])('%j is never read as everything', (selector: unknown) => {
  expect(Selector.safeParse(selector).success).toBe(false);
});

test('a selector that is written out and read again selects the same', () => {
  const anyKey = fc.oneof(key, fc.constantFrom('all', 'in'));
  const anyValue = fc.oneof(value, fc.constant(''));
  const requirement = fc.oneof(
    fc.record({
      key: anyKey,
      operator: fc.constantFrom('In', 'NotIn'),
      values: fc.array(anyValue, { minLength: 1, maxLength: 3 }),
    }),
    fc.record({ key: anyKey, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  );
  fc.assert(
    fc.property(
      fc.array(requirement, { minLength: 1, maxLength: 3 }),
      fc.dictionary(anyKey, anyValue),
      (matchExpressions, given) => {
        const selector = Selector.parse({ matchExpressions });
        expect(selects(parseSelector(formatSelector(selector)), given)).toBe(selects(selector, given));
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});
