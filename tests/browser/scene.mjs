// A busy fleet, made with the real commands and real workers, for the accessibility check and for screenshots.
import { Andon, eventually } from "./andon.mjs";

const SETTINGS = `
[kanban]
max_in_progress = 8
retry_delay = "1s"

[people.ops]

[agents.scout]
description = "Researches, with a source for every claim"
runtime = "external"

[agents.pen]
description = "Writes posts and release notes"
runtime = "external"

[agents.dev]
description = "Builds and tests"
command = ["./works.sh"]

[agents.qa]
description = "Reviews what others build"
command = ["./works.sh"]

[agents.deploy]
description = "Ships to staging"
command = ["./fails.sh"]
`;

const WORKS = `#!/bin/sh
case "$(cat)" in
  *webhook*) printf 'Reading src/webhooks/retry.rs\\nEditing 3 files\\ncargo test: 214 passed, 2 to go\\n' ;;
  *search*) printf 'Planning the query\\nIndexed 38,200 of 61,000 documents\\n' ;;
  *) printf 'Checking out the branch\\nReading the diff of checkout/cart.ts\\n' ;;
esac
exec sleep 600
`;

const PIPELINE = `name = "launch-post"
${[
  ["research", "Research how teams price usage", 'to = "scout"'],
  ["draft", "Draft the pricing announcement", 'to = "pen"\nafter = ["research"]'],
  ["approve", "Approve the pricing announcement", 'gate = true\nafter = ["draft"]\non_reject = "draft"'],
  ["cover", "Make the cover picture", 'to = "dev"\nafter = ["approve"]'],
  ["translate", "Translate it into Portuguese", 'to = "pen"\nafter = ["approve"]'],
  ["go", "Publish the announcement?", 'gate = true\nafter = ["cover", "translate"]'],
  ["publish", "Publish the announcement", 'to = "deploy"\nafter = ["go"]'],
].map(([id, title, rest]) => `[[stage]]\nid = "${id}"\ntitle = "${title}"\n${rest}\n`).join("\n")}`;

const DRAFT = `# Pay for what you use

From March, every plan is billed by the minute. **Nobody's bill goes up** in the first year.

- No seats to count
- A cap that you set, and a warning at 80%
`;

const CHART = `<svg xmlns="http://www.w3.org/2000/svg" width="420" height="120">${[40, 64, 52, 88, 76, 104, 112]
  .map((height, place) => `<rect x="${place * 60 + 8}" y="${120 - height}" width="44" height="${height}" rx="4" fill="#6e74d8"/>`)
  .join("")}</svg>`;

export async function busy(language = "en") {
  const andon = new Andon(`language = "${language}"\n${SETTINGS}`);
  andon.file("works.sh", WORKS, 0o755);
  andon.file("fails.sh", "#!/bin/sh\necho 'ssh: connect to host staging: Connection refused' >&2\nexit 1\n", 0o755);
  for (const [slug, name] of [["site", "Website"], ["shop", "Shop"], ["archive", "Old blog"]]) {
    andon.run("boards", "create", slug, "--name", name);
  }
  const on = (board, title, ...rest) => andon.create(title, "--board", board, ...rest);
  const does = (agent, id, result, ...files) => {
    andon.age(3);
    andon.as(agent, "claim", "--task", id);
    andon.age(result.length / 2);
    for (const file of files) andon.as(agent, "attach", id, file);
    andon.as(agent, "finish", id, "--done", result);
  };

  const { cards } = andon.run("pipeline", "run", andon.file("post.toml", PIPELINE), "--board", "site");
  does("scout", cards.research, "Twelve pricing pages compared.");
  does("pen", cards.draft, "620 words, with one chart.", andon.file("draft.md", DRAFT), andon.file("chart.svg", CHART));

  const region = on("shop", "Move the order archive to object storage", "--to", "scout");
  const need = "Need: Which region should hold the archive?\nWhy: A bucket can't be moved once orders are in it.";
  andon.asks(region, `${need}\nHow to reply: one letter\nOptions:\nA — Frankfurt, beside the database\nB — Dublin, 12% cheaper`);
  on("shop", "Delete the old archive tables", "--to", "dev", "--after", on("shop", "Backfill 2019 to 2026", "--to", "dev", "--after", region));
  andon.age(9);
  const domain = on("site", "Renew the docs domain", "--to", "pen");
  andon.asks(domain, 'Need: Renew the domain at the registrar.\nWhy: It lapses on Friday.\nHow to reply: send "renewed"', "pen");
  andon.run("done", domain);

  const body = "Retries give up after **three** tries.\n\n1. Back off up to an hour\n2. Keep the `Idempotency-Key`";
  const running = on("shop", "Retry failed webhooks with backoff", "--to", "dev", "--priority", "2", "--body", body);
  andon.run("comment", running, "Keep the old behaviour behind a setting, please.");
  const working = [running, on("site", "Rebuild the search index", "--to", "dev"), on("shop", "Review the cart refactor", "--to", "qa")];
  const failing = on("shop", "Deploy the tax fix to staging", "--to", "deploy");
  on("shop", "Smoke-test checkout on staging", "--to", "qa", "--after", failing);
  for (const title of ["Write the January changelog", "Shorten the onboarding emails"]) on("site", title, "--to", "pen");
  andon.run("schedule", on("shop", "Rotate the payment keys", "--to", "deploy"), "--at", "3d");
  for (const title of ["Compare three CDNs", "Audit broken links"]) does("scout", on("site", title, "--to", "scout"), "Done.");
  on("archive", "Redirect the old posts", "--to", "pen");
  andon.run("board-status", "archive", "suspended");
  andon.run("token", "create", "scout", "--label", "laptop");

  await andon.serve();
  await eventually(() => andon.status(failing) === "blocked");
  for (const id of working) await eventually(() => andon.run("log", id).log);
  const views = ["", "board", `cards/${cards.approve}`, `cards/${running}`, `board?card=${region}`, "flow", `flow/${cards.approve}`];
  return { andon, views: [...views, "projects", "people", "settings"] };
}
