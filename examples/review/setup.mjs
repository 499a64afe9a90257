// `node setup.mjs FOLDER` makes a tiny repository with two pull requests, and a dataset in AACR-Bench's layout.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const PULLS = [
  {
    file: "orders.js",
    lines: [
      "export function findOrder(db, id) {",
      '  return db.query("SELECT * FROM orders WHERE id = " + id);',
      "}",
      "",
      "export function total(items) {",
      "  let sum = 0;",
      "  for (let i = 0; i <= items.length; i++) sum += items[i].price;",
      "  return sum;",
      "}",
    ],
    references: [
      [2, "Security Vulnerability", "The id is pasted into the SQL, which allows injection. Bind it."],
      [7, "Code Defect", "The loop reads one item past the end, and throws."],
    ],
  },
  {
    file: "stock.js",
    lines: [
      "export async function restock(db, items) {",
      '  console.log("restocking", items.length);',
      "  const suppliers = [];",
      "",
      "  for (const item of items) suppliers.push(await db.supplierOf(item));",
      "  return suppliers;",
      "}",
    ],
    references: [[5, "Performance", "This makes one query for each item. Fetch the suppliers together."]],
  },
];

const folder = process.argv[2] ?? "demo";
const repository = join(folder, "acme", "shop");
const settings = ["user.name=Example", "user.email=example@example.com", "commit.gpgsign=false"];
const git = (...args) =>
  execFileSync("git", [...settings.flatMap((one) => ["-c", one]), ...args], {
    cwd: repository,
    encoding: "utf8",
  }).trim();

function commit(file, lines) {
  writeFileSync(join(repository, file), `${lines.join("\n")}\n`);
  git("add", file);
  git("commit", "--quiet", "--allow-empty", "--message", `Add ${file}`);
  return git("rev-parse", "HEAD");
}

mkdirSync(repository, { recursive: true });
git("init", "--quiet");
git("config", "uploadpack.allowFilter", "true");
const base = commit("README.md", ["# Shop"]);

const dataset = PULLS.map(({ file, lines, references }, index) => {
  const head = commit(file, lines);
  git("update-ref", `refs/pull/${index + 1}/head`, head);
  git("reset", "--quiet", "--hard", base);
  return {
    githubPrUrl: `https://example.com/acme/shop/pull/${index + 1}`,
    source_commit: base,
    target_commit: head,
    change_line_count: lines.length,
    project_main_language: "JavaScript",
    comments: references.map(([line, category, note]) => ({
      path: file,
      side: "right",
      from_line: line,
      to_line: line,
      category,
      context: "Diff Level",
      note,
    })),
  };
});
writeFileSync(join(folder, "dataset.json"), `${JSON.stringify(dataset, null, 2)}\n`);
