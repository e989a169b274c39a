import type { Command, Option } from 'commander';
import { createProgram } from '../../apps/cli/src/program.js';
import { code, page, table } from './markdown.js';

const isShared = ({ long }: Option) => long === '--output';

function sections(command: Command, path: string): string[] {
  const help = command.createHelp();
  const children = help.visibleCommands(command).filter((child) => command.commands.includes(child));
  if (children.length > 0) return children.flatMap((child) => sections(child, `${path} ${child.name()}`));
  const options = command.options.filter((option) => !option.hidden);
  // Client commands all take --output and --data-dir, which the page explains once.
  const rows = options
    .filter((option) => !options.some(isShared) || !(isShared(option) || option.long === '--data-dir'))
    .map((option) => [
      code(option.flags),
      (option.mandatory ? 'Required: ' : '') + help.optionDescription(option),
    ]);
  return [
    `## ${path}`,
    code(`${path} ${command.usage()}`),
    command.description().replaceAll('<', '&lt;'),
    rows.length > 0 ? table(['Option', 'Meaning'], rows) : '',
  ];
}

export const cliPage = (): string =>
  page(
    'The drover command',
    'Client commands take `-o table|json|yaml`. They find the server by `DROVER_SERVER` and `DROVER_TOKEN`, or else in the ' +
      'data folder of a local `drover serve`, which `--data-dir` or `DROVER_DATA_DIR` names.',
    'The exit code is 0 when done, and 1 for an error or invalid input. With `--wait` it may also be 2 (halted, aborted or ' +
      'superseded), 3 (partial) or 4 (timed out).',
    ...sections(createProgram(), 'drover'),
  );
