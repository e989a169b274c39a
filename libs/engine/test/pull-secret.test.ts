import { inspect } from 'node:util';
import { expect, test } from '@jest/globals';
import { Logins } from '../src/images/pull-secret.js';

const encoded = (user: string) => Buffer.from(`${user}:secret`).toString('base64');
const logins = Logins.parse(
  JSON.stringify({
    auths: {
      'https://index.docker.io/v1/': { auth: encoded('hub') },
      'example.com': { username: 'whole', password: 'secret' },
      'example.com/team': { auth: encoded('team') },
    },
  }),
  'it',
);

test.each([
  ['registry-1.docker.io/library/os', 'hub'],
  ['auth.docker.io/library/os', 'hub'],
  ['example.com/os', 'whole'],
  ['example.com/team/os', 'team'],
  ['example.com/teamwork/os', 'whole'],
  ['example.com:5000/os', undefined],
  ['example.com.example.net/os', undefined],
  ['docker.io.example.net/os', undefined],
  ['auth.example.com/os', undefined],
])('%s gets the login %s', (path, user) => {
  expect(logins.for(path)).toBe(user && `Basic ${encoded(user)}`);
});

test('neither logins nor a fault in them can be printed', () => {
  expect(inspect(logins) + JSON.stringify(logins)).toBe('Logins {}{}');
  expect(() => Logins.parse('{"auths": hunter22', 'it')).toThrow(
    /^it is not a Docker configuration with "auths"$/,
  );
});
