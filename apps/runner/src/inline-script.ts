/** An inline script as it is written to the host. */
export const scriptText = (text: string): string => (text.startsWith('#!') ? text : `#!/bin/sh -e\n${text}`);

/**
 * The command that the kernel would make of a script's `#!` line: the interpreter, and the rest of the line as one
 * argument. Naming the interpreter runs the script from a noexec mount too, where it can be read but not executed.
 */
export function interpreterOf(text: string): [string, ...string[]] {
  const [, program = '/bin/sh', argument] =
    /^#![ \t]*([^ \t\n]+)?[ \t]*([^\n]*?)[ \t]*(?:\n|$)/.exec(scriptText(text)) ?? [];
  return argument ? [program, argument] : [program];
}
