import { rootCertificates } from 'node:tls';
import { expect, test } from '@jest/globals';
import { validityOf } from '../src/observer/pictures.js';

const cluster = { server: 'https://127.0.0.1' };

test('a JSON Web Token says when it was issued and when it ends', () => {
  const payload = Buffer.from(JSON.stringify({ iat: 100, exp: 3700 })).toString('base64url');
  expect(validityOf({ cluster, user: { token: `e30.${payload}.x` } })).toEqual({
    issuedAt: 100_000,
    expiresAt: 3_700_000,
  });
});

test('so does a certificate', () => {
  const data = Buffer.from(rootCertificates[0] ?? '').toString('base64');
  const { issuedAt = NaN, expiresAt = NaN } =
    validityOf({ cluster, user: { 'client-certificate-data': data } }) ?? {};
  expect(issuedAt).toBeGreaterThan(Date.UTC(1990, 0));
  expect(expiresAt).toBeGreaterThan(issuedAt);
});

test('an opaque token does not', () => {
  expect(() => validityOf({ cluster, user: { token: 'opaque' } })).toThrow();
});
