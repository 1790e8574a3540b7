// Gives each test a project of its own, and all of a file's tests one browser.

import { after, test } from "node:test";
import { launch, Project } from "./harness.js";

export const TIDE = "fn height(hour: u32) -> u32 {\n    let base = 2;\n    base + hour\n}\n";
export const RAISED = { "tide.rs": TIDE.replace("= 2", "= 3") };

export const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

const browser = await launch();
after(() => browser.close());

export function trial(name, body, { files = { "tide.rs": TIDE }, serve = true } = {}) {
  test(name, async (t) => {
    const project = new Project(browser, files);
    t.after(() => project.close());
    if (serve) await project.serve();
    await body(project, t);
  });
}
