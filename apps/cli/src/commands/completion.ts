import { Argument, type Command } from 'commander';
import { say } from '../output.js';

const BASH = `_drover() {
  COMPREPLY=($(compgen -W "$(drover __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}")" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _drover drover`;

const ZSH = `_drover() {
  compadd -- \${(f)"$(drover __complete -- "\${(@)words[2,CURRENT]}")"} || _files
}
compdef _drover drover`;

/** Each script asks the program itself, so completion is never behind the commands. */
const SCRIPTS = {
  bash: BASH,
  zsh: ZSH,
  fish: `complete -c drover -a '(drover __complete -- (commandline -opc)[2..-1] (commandline -ct | string collect -a))'`,
};

/** What the last of these words could be. Nothing leaves it to the shell, which offers files. */
function completions(program: Command, words: readonly string[]): string[] {
  const before = words.slice(0, -1);
  const command = before.reduce(
    (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent,
    program,
  );
  const help = command.createHelp();
  const option = command.options.find(({ long, short }) => [long, short].includes(before.at(-1) ?? ''));
  if (option?.required) return option.argChoices ?? [];
  if (words.at(-1)?.startsWith('-')) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  const choices = command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []);
  return [...help.visibleCommands(command).map((child) => child.name()), ...choices];
}

export function registerCompletion(program: Command): void {
  program
    .command('completion')
    .description('Print a completion script, as in: source <(drover completion bash)')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => say(SCRIPTS[shell]));
  program
    .command('__complete [words...]', { hidden: true })
    .action((words: string[]) => say(completions(program, words).join('\n')));
}
