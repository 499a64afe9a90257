const SPECIFIER = /(?<=^(?:import|export)\b[^"`=(]*?\bfrom "|^import "|\bimport\(")[^"]+(?=")/gm;

/** What a formatted TypeScript file imports: statically, dynamically or as a type. */
export function importsOf(source) {
  return source.match(SPECIFIER) ?? [];
}

export function rewriteImports(source, rewrite) {
  return source.replace(SPECIFIER, rewrite);
}
