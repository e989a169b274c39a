#!/usr/bin/env node
import { DroverError } from '#model';
import { complain } from './output.js';
import { createProgram } from './program.js';

// A reader such as `head` may close the pipe once it has seen enough.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await createProgram().parseAsync();
} catch (error) {
  if (!(error instanceof DroverError)) throw error;
  complain([`error: ${error.message}`, ...error.causes.map((cause) => `  ${cause}`)].join('\n'));
  process.exitCode = 1;
}
