import { type Command, InvalidArgumentError, Option } from 'commander';
import type { z } from 'zod';
import { kindNamed } from '#kinds';
import { DroverError } from '#model';
import { type Format, FORMATS } from './output.js';

export interface ClientOptions {
  output: Format;
  dataDir?: string;
}

/** A command that talks to the server. */
export function clientCommand(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .addOption(
      new Option('-o, --output <format>', 'how to print the answer').choices(FORMATS).default('table'),
    )
    .option('--data-dir <dir>', 'the data folder of the local server');
}

/** Reads an option by a schema. Digits alone are a number. */
export const parsedBy =
  <Value>(schema: z.ZodType<Value>) =>
  (text: string): Value => {
    const parsed = schema.safeParse(/^[1-9]\d*$/.test(text) ? Number(text) : text);
    if (parsed.success) return parsed.data;
    throw new InvalidArgumentError(
      `It ${parsed.error.issues[0]?.message.replace(/^(?!must)/, 'is not valid. ') ?? ''}.`,
    );
  };

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function pair(text: string, form: string): [string, string] {
  const [first, second, extra] = text.split('/');
  if (first && second && extra === undefined) return [first, second];
  throw new DroverError('invalid', `${JSON.stringify(text)} is not of the form ${form}.`);
}

export function resourceIn(text: string): [kind: string, name: string] {
  const [kind, name] = pair(text, 'KIND/NAME, such as Reboot/kernel');
  return [kindNamed(kind), name];
}

export const nodeIn = (text: string): [cluster: string, node: string] => pair(text, 'CLUSTER/NODE');
