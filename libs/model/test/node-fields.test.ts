import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { formatField, matchesField, millis, parseFieldSelector } from '../src/index.js';
import { compareVersions } from '../src/versions.js';

const NOW = millis('100d');
const node = {
  name: 'worker',
  createdAt: NOW - millis('3d5h'),
  info: {
    kernelVersion: '6.8.0-50-generic',
    kubeletVersion: 'v1.34.3',
    containerRuntimeVersion: 'containerd://2.1.5',
    osImage: 'Debian GNU/Linux 12 (bookworm)',
  },
};

test.each([
  ['kernelVersion>6.8.0-9,kernelVersion<6.10.1', true],
  ['kernelVersion<6.8.0-50', false],
  ['kernelVersion=6.8.0-50', true],
  ['kernelVersion=6.8.0-50-aws', false],
  ['kubeletVersion=1.34.3, containerRuntimeVersion>2.1', true],
  ['osImage in (Ubuntu 22.04,Debian GNU/Linux 12 (bookworm)),name!=other', true],
  ['osImage=Debian GNU/Linux 12 (bookworm)', true],
  ['age>3d,age<4d,age=3d', true],
  ['age=72h', false],
  ['architecture!=arm64', false],
])('%s is %s', (selector, expected) => {
  expect(parseFieldSelector(selector).every((each) => matchesField(each, node, NOW))).toBe(expected);
});

test.each(['', 'age', 'age>old', 'kernel<6', 'name<a', 'kernelVersion<new', 'kernelVersion<=6', 'age>1d,x'])(
  '%j is refused',
  (selector) => {
    expect(() => parseFieldSelector(selector)).toThrow('is not a field selector');
  },
);

test('versions are ordered by their runs of digits, whatever stands between them', () => {
  const numbers = fc.array(fc.nat(120), { minLength: 3, maxLength: 3 });
  const written = (runs: number[], prefix: string, gap: string) => `${prefix}${runs.join(gap)}`;
  const rank = (runs: number[]) => runs.reduce((sum, run) => sum * 1000 + run);
  fc.assert(
    fc.property(
      numbers,
      numbers,
      fc.constantFrom('', 'v', 'cri-o2://'),
      fc.constantFrom('.', '-', '-rc'),
      (a, b, prefix, gap) => {
        expect(compareVersions(written(a, prefix, gap), written(b, '', '.'))).toBe(
          Math.sign(rank(a) - rank(b)),
        );
      },
    ),
    { seed: 1 },
  );
});

test('a requirement is read back as it is shown', () => {
  const texts = ['age>30d', 'name notin (a,b)', 'kubeletVersion=v1.34.3'];
  expect(parseFieldSelector(texts.join()).map(formatField)).toEqual(texts);
});
