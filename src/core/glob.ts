const WILDCARDS: Readonly<Record<string, string>> = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };

/** For whole paths with forward slashes. `*` and `?` stay within a name, and `**` crosses folders. */
export function globPattern(glob: string): RegExp {
  return new RegExp(`^${glob.replace(/\*\*\/?|[*?.+^$(){}[\]|\\]/g, (sign) => WILDCARDS[sign] ?? `\\${sign}`)}$`, "s");
}
