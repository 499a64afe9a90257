const WILDCARDS: Readonly<Record<string, string>> = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };
const SIGNS = /\{([^{},]*,[^{}]*)\}|\*\*\/?|[*?.+^$(){}[\]|\\]/g;

/** For whole paths with forward slashes. `*` and `?` stay within a name, `**` crosses folders, and `{a,b}` is either. */
export function globPattern(glob: string): RegExp {
  return new RegExp(`^${sourceOf(glob)}$`, "s");
}

function sourceOf(glob: string): string {
  return glob.replace(SIGNS, (sign, choices: string | undefined) =>
    choices ? `(${choices.split(",").map(sourceOf).join("|")})` : (WILDCARDS[sign] ?? `\\${sign}`),
  );
}
