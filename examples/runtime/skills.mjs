// What the clerk can do, in place of a model. Each skill takes the match of its pattern, the assembled prompt and tools.
const wordsOf = (text) => text.toLowerCase().match(/[a-z]{3,}/g) ?? [];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function add([, list]) {
  const numbers = list.match(/-?\d+(\.\d+)?/g).map(Number);
  const total = sum(numbers);
  const left = numbers.reduce((rest, number) => rest - number, total);
  return {
    response: `The sum is ${total}.`,
    verification: `Taking ${numbers.join(", ")} from ${total} leaves ${left}.`,
  };
}

function lookUp([, question], { context }) {
  const asked = new Set(wordsOf(question));
  const overlap = (line) => new Set(wordsOf(line).filter((word) => asked.has(word))).size;
  const [best] = context.split("\n").sort((a, b) => overlap(b) - overlap(a));
  return {
    response: best,
    verification: `Quoted the line that shares most words (${overlap(best)}) with the question.`,
  };
}

/** A well-made paragraph leads with its point. */
function summarise([, count], { context }) {
  const paragraphs = context.split(/\n\s*\n/).filter((paragraph) => !paragraph.startsWith("#"));
  const leads = paragraphs.map((paragraph) => paragraph.replace(/\s+/g, " ").split(/(?<=\.) /)[0]);
  const bullets = leads.slice(0, Number(count)).map((lead) => `- ${lead}`);
  return { response: bullets.join("\n"), verification: `Each of the ${bullets.length} is a sentence of the source.` };
}

function total([, value, group, output], { context }, tools) {
  const [header, ...rows] = context.split(/\r?\n/).map((line) => line.split(","));
  const cell = (row, column) => row[header.indexOf(column)];
  const totals = new Map();
  for (const row of rows) totals.set(cell(row, group), (totals.get(cell(row, group)) ?? 0) + Number(cell(row, value)));
  tools.write_file({ path: output, text: `${[[group, value], ...totals].join("\n")}\n` });
  tools.upload_artifact({ path: output });
  const whole = sum(rows.map((row) => Number(cell(row, value))));
  return {
    response: `Uploaded ${output}, with the total ${value} for each ${group}.`,
    artifacts: [output],
    verification: `The totals add up to ${sum([...totals.values()])}, and the ${rows.length} rows to ${whole}.`,
  };
}

export const SKILLS = [
  [/sum of (.*\d)/i, add],
  [/according to \S+ (.+)\?/i, lookUp],
  [/summari[sz]e .*?(\d+) bullets/i, summarise],
  [/total the (\w+) by (\w+) .*? to (\S+\.csv)/is, total],
];
