// The Calibration tab. With GDD_SCREENSHOTS set to a folder, it also leaves pictures there.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { code, sees } from "./harness.js";
import { trial } from "./trial.js";

const BUGS = 12;
const MESSAGE = "An empty batch divides by zero here. <img src=x onerror=alert(1)>";
/** Each model's price, and whether it objects to a bug or a control with this number. */
const MODELS = {
  large: [15, (isBug, number) => isBug && number !== 3],
  small: [2, (isBug, number) => (isBug ? number % 4 !== 1 : number === 5)],
  tiny: [0.3, (isBug, number) => (isBug ? number % 4 === 1 : number % 3 === 0)],
  picky: [5, () => true],
};

async function serveModels(t) {
  const server = http.createServer(async (request, response) => {
    const body = await text(request);
    const [file, kind, number] = /src\/(part|helper)(\d+)\.rs/.exec(body);
    const objects = MODELS[JSON.parse(body).model][1](kind === "part", Number(number));
    const findings = objects ? [{ path: file, line: 9, severity: "error", message: MESSAGE }] : [];
    const content = JSON.stringify({
      findings,
      summary: "I read it.",
      verdict: objects ? "changes_requested" : "approved",
    });
    const choices = [{ message: { content }, finish_reason: "stop" }];
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: 4000, completion_tokens: 300 } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}/v1`;
}

function plantBugs(project) {
  const commit = (message, files) => {
    project.write(files);
    project.git("add", "-A");
    project.git("commit", "-q", "-m", message);
  };
  for (let number = 0; number < BUGS; number++) {
    const part = (line) => ({ [`src/part${number}.rs`]: code(8) + line + code(4, "rest") });
    commit(`Average the batches of queue ${number}`, part("let mean = sum / count;\n"));
    commit(`Count the retries of queue ${number}`, { [`src/helper${number}.rs`]: code(12) });
    commit("Fix a crash on an empty batch", part("let mean = sum / count.max(1);\n"));
  }
}

async function photograph(page, name) {
  if (!process.env.GDD_SCREENSHOTS) return;
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({
      path: path.join(process.env.GDD_SCREENSHOTS, `${name}-${colorScheme}.png`),
      fullPage: true,
    });
  }
}

trial("a calibration is plotted, and each case shows its findings beside the fix", async (project, t) => {
  const page = await project.visit("/dashboard/panels/calibration");
  await sees(page, "replays this project's past bugs");

  plantBugs(project);
  const base_url = await serveModels(t);
  const each = (value) => Object.fromEntries(Object.entries(MODELS).map(([name, [usd]]) => [name, value(name, usd)]));
  const peers = each((model) => ({ kind: "openai", base_url, model }));
  const prices = each((_, usd) => ({ input: usd, output: 4 * usd }));
  project.write({
    "../.config/gdd/config.json": JSON.stringify({ peers, prices, enabled_peers: Object.keys(MODELS) }),
  });
  await promisify(execFile)(process.env.GDD, ["calibrate", "--yes"], { cwd: project.root, env: project.env });

  await sees(page, "Use small.");
  const point = (name) => page.locator(".plot .point", { has: page.getByText(name, { exact: true }) });
  assert.match(await point("large").locator("title").textContent(), /^large: 92% \(65% to 99%\) at \$0\.078;/);
  const [large, small] = await Promise.all(
    ["large", "small"].map((name) => point(name).locator("circle").first().boundingBox()),
  );
  assert.ok(large.x > small.x && large.y < small.y);
  await sees(page, "not known to be sound");
  await photograph(page, "calibration");

  await page.getByRole("row", { name: "batches of queue 2" }).getByRole("link").click();
  await sees(page, MESSAGE);
  await sees(page, "+let mean = sum / count.max(1);");
  await photograph(page, "calibration-case");
  await page.goto(new URL("/dashboard/panels/calibration/nowhere", project.url).href);
  await sees(page, "This view cannot be shown");
});
