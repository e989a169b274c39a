import { inspect } from 'node:util';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { DroverError } from '#model';
import { Logins } from '../src/images/pull-secret.js';
import { cutShort, damaged, endingsOf, shaped } from '../../model/test/generators.js';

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

const scope = fc
  .tuple(
    fc.constantFrom('example.com', 'example.com:5000', 'example.com.example.net', 'auth.example.com'),
    fc.array(fc.constantFrom('team', 'teamwork'), { maxLength: 2 }),
  )
  .map(([host, path]) => [host, ...path].join('/'));
const entries = fc.uniqueArray(
  shaped({
    scope,
    password: fc.string({ unit: 'grapheme', minLength: 1 }),
    joined: fc.boolean(),
    asUrl: fc.boolean(),
  }),
  { minLength: 1, maxLength: 6, selector: (entry) => entry.scope },
);
type Entry = typeof entries extends fc.Arbitrary<(infer Item)[]> ? Item : never;
const pairOf = ({ password }: Entry) => Buffer.from(`user:${password}`).toString('base64');
const configOf = (given: Entry[]) => ({
  auths: Object.fromEntries(
    given.map((entry) => [
      entry.asUrl && !entry.scope.includes('/') ? `https://${entry.scope}/v1/` : entry.scope,
      entry.joined ? { auth: pairOf(entry) } : { username: 'user', password: entry.password },
    ]),
  ),
});

test('an image gets the login of the longest scope that holds it, and never that of another host', () => {
  const endings = endingsOf(fc.tuple(entries, scope), 300, ([given, folder]) => {
    const path = `${folder}/os`;
    const [best] = given
      .filter((entry) => path.startsWith(`${entry.scope}/`))
      .sort((a, b) => b.scope.length - a.scope.length);
    expect(Logins.parse(JSON.stringify(configOf(given)), 'it').for(path)).toBe(
      best && `Basic ${pairOf(best)}`,
    );
    return best ? 'login' : 'anonymous';
  });
  expect(endings).toEqual(['anonymous', 'login']);
});

test('a damaged secret gives only sound headers, or a refusal that quotes none of it', () => {
  const configs = entries.map(configOf);
  const endings = endingsOf(
    fc.tuple(fc.oneof(damaged(configs), cutShort(configs)), scope),
    200,
    ([text, path]) => {
      let header;
      try {
        header = Logins.parse(text, 'it').for(path);
      } catch (error) {
        expect(error).toStrictEqual(
          new DroverError('invalid', 'it is not a Docker configuration with "auths"'),
        );
        return 'refused';
      }
      if (header === undefined) return 'anonymous';
      expect(header).toMatch(/^Basic [A-Za-z\d+/]+=*$/);
      return 'login';
    },
  );
  expect(endings).toEqual(['anonymous', 'login', 'refused']);
});
