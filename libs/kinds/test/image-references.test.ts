import { expect, test } from '@jest/globals';
import { ImageRef, parseReference } from '../src/index.js';

const digest = `sha256:${'a'.repeat(64)}`;

test.each([
  ['example.com/os', 'example.com', 'os', 'latest', undefined],
  ['localhost/team/base-os:v1.2_3', 'localhost', 'team/base-os', 'v1.2_3', undefined],
  ['registry:5000/os:9', 'registry:5000', 'os', '9', undefined],
  ['[::1]:5000/os', '[::1]:5000', 'os', 'latest', undefined],
  [`10.0.0.7:443/os:9@${digest}`, '10.0.0.7:443', 'os', '9', digest],
])('%s is read', (ref, registry, repository, tag, pinned) => {
  expect(parseReference(ImageRef.parse(ref))).toEqual({ registry, repository, tag, digest: pinned });
});

test.each([
  'os:latest',
  'team/os',
  'https://example.com/os',
  'user:secret@example.com/os',
  '--apply.example.com/os',
  'example.com/OS',
  'example.com/../os',
  'example.com/os:a b',
  'example.com/os:9\n',
  'example.com/os@sha256:abc',
  `example.com/${'a-'.repeat(190)}!`,
  `example.com/${'a'.repeat(400)}`,
])('%j is refused', (ref) => {
  expect(ImageRef.safeParse(ref).success).toBe(false);
});
