import { expect, test } from '@jest/globals';
import { Target } from '#model';

test.each([
  ['https://ops:hunter2@metrics.test', 'Authorization header'],
  ['metrics', 'must be an http'],
])('the target %s is refused, and its address is not repeated', (url, words) => {
  const issues = Target.safeParse({ name: 'metrics', url }).error?.issues;
  expect(issues).toMatchObject([{ message: expect.stringContaining(words) }]);
  expect(JSON.stringify(issues)).not.toContain(url);
});
