import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { damaged, endingsOf, shaped } from '../../../libs/model/test/generators.js';
import { parseConfig, STAGES } from '../src/packages/config.js';
import { flagName } from '../src/packages/records.js';

const path = fc.constantFrom('run.sh', 'steps/a..b.sh', './run.sh');
const step = shaped(
  {
    name: fc.constantFrom('run', 'a.b-c_d'),
    path,
    arguments: fc.array(fc.string(), { maxLength: 2 }),
    returncodes: fc.array(fc.nat(255), { minLength: 1, maxLength: 2 }),
    idempotence: fc.boolean(),
    upgrade_step: fc.constant(false),
  },
  { env: fc.constant({ MODE: 'fast' }) },
);
const steps = fc.array(step, { minLength: 1, maxLength: 2 });
const configs = shaped({
  schema_version: fc.constant('v1'),
  package_name: fc.constantFrom('tuning', 'team/tuning'),
  package_version: fc.constantFrom('1.0.0', '10.2.3-rc.1+b5'),
  expected_config_files: fc.array(path, { maxLength: 2 }),
  modes: fc
    .array(fc.tuple(fc.constantFrom(...STAGES), steps, steps), { minLength: 1, maxLength: 2 })
    .map((stages) =>
      Object.fromEntries(
        stages.flatMap(([stage, work, checks]) => [
          [stage, work] as const,
          [`${stage}-check`, checks] as const,
        ]),
      ),
    ),
});

test('a config.json is read as it is, without the fields that the runner has no use for', () => {
  fc.assert(
    fc.property(configs, (config) => {
      expect(parseConfig(JSON.stringify({ ...config, root_dir: '/' }))).toEqual(config);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('a damaged config.json is refused in words, or has a check for each stage and no path that leaves its folder', () => {
  const endings = endingsOf(damaged(configs), 500, (text) => {
    let config;
    try {
      config = parseConfig(text);
    } catch (error) {
      expect(String(error)).toMatch(
        /^Error: ([\w.-]*: \w|no stage has a step|\S+ has steps|\S+ is an upgrade_step)/,
      );
      return 'refused';
    }
    const { package_name: name, expected_config_files: files, modes } = config;
    const scripts = Object.values(modes).flatMap((all) => all.map((each) => each.path));
    for (const each of [name, ...files, ...scripts]) expect(join('/folder', each)).toMatch(/^\/folder\/./);
    for (const stage of STAGES)
      if (modes[stage]?.length) expect(modes[`${stage}-check`]?.length).toBeGreaterThan(0);
    return 'read';
  });
  expect(endings).toEqual(['read', 'refused']);
});

test("a flag's name has its arguments as Python's repr writes them", () => {
  const WRITTEN = new Map([
    ...['a', ' ', 'é', '😀', "'", '"'].map((same) => [same, same] as const),
    ['\\', '\\\\'],
    ['\n', '\\n'],
    ['\r', '\\r'],
    ['\t', '\\t'],
    ['\b', '\\x08'],
    ['\f', '\\x0c'],
    ['\x1b', '\\x1b'],
    ['\x7f', '\\x7f'],
    ['\xa0', '\\xa0'],
    ['\u200b', '\\u200b'],
    ['\u{f0000}', '\\U000f0000'],
  ]);
  const repr = (characters: string[]) => {
    const quote = characters.includes("'") && !characters.includes('"') ? '"' : "'";
    return (
      quote + characters.map((each) => (each === quote ? `\\${quote}` : WRITTEN.get(each))).join('') + quote
    );
  };
  fc.assert(
    fc.property(fc.array(fc.array(fc.constantFrom(...WRITTEN.keys())), { maxLength: 3 }), (given) => {
      const name = flagName({ path: 's', arguments: given.map((each) => each.join('')), returncodes: [0] });
      expect(Buffer.from(name.slice(2), 'base64').toString()).toBe(`[${given.map(repr).join(', ')}]_[0]`);
    }),
    { seed: 1, numRuns: 200 },
  );
});
