import { readFile } from 'node:fs/promises';
import { expect, test } from '@jest/globals';
import { PAGES } from './pages.js';

test.each(Object.entries(PAGES))('%s is current; if not, run "npm run docs"', async (path, write) => {
  expect(await readFile(path, 'utf8')).toBe(write());
});
