// The main jobs in Debian's Firefox. Playwright drives only its own build of it, so Puppeteer does, over WebDriver BiDi.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { Project } from "./harness.js";

const PATIENCE_MS = 120_000;
const tide = (base) => ({ "tide.rs": `fn height(hour: u32) -> u32 {\n    let base = ${base};\n    base + hour\n}\n` });

/** With a fresh profile and nothing in the background. What it asks for all the same ends at `proxyPort`. */
function launchFirefox(home, proxyPort) {
  const off = [
    "app.normandy.enabled",
    "app.update.auto",
    "browser.region.update.enabled",
    "browser.safebrowsing.malware.enabled",
    "browser.safebrowsing.phishing.enabled",
    "browser.search.update",
    "datareporting.healthreport.uploadEnabled",
    "datareporting.policy.dataSubmissionEnabled",
    "dom.push.connection.enabled",
    "extensions.systemAddon.update.enabled",
    "extensions.update.enabled",
    "media.gmp-manager.updateEnabled",
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "network.proxy.allow_bypass",
    "network.proxy.failover_direct",
    "toolkit.telemetry.enabled",
  ];
  return puppeteer.launch({
    browser: "firefox",
    executablePath: "/usr/bin/firefox-esr",
    userDataDir: path.join(home, "firefox"),
    env: { HOME: home, PATH: "/usr/bin:/bin", MOZ_CRASHREPORTER_DISABLE: "1", MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
    timeout: PATIENCE_MS,
    defaultViewport: { width: 1400, height: 900 },
    extraPrefsFirefox: {
      ...Object.fromEntries(off.map((name) => [name, false])),
      "datareporting.healthreport.documentServerURI": "",
      "extensions.webservice.discoverURL": "",
      "network.sntp.pools": "",
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.proxy.type": 1,
      "network.proxy.http": "127.0.0.1",
      "network.proxy.http_port": proxyPort,
      "network.proxy.ssl": "127.0.0.1",
      "network.proxy.ssl_port": proxyPort,
    },
  });
}

test("in Firefox, a person comments on a line, requests changes and approves the next round", async (t) => {
  const deadEnd = http.createServer((_, response) => response.writeHead(502).end());
  await once(deadEnd.listen(0, "127.0.0.1"), "listening");
  const project = new Project(null, tide(2));
  let browser;
  t.after(async () => {
    await browser?.close();
    deadEnd.close();
    await project.close();
  });
  await project.serve();
  browser = await launchFirefox(project.scratch, deadEnd.address().port);
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => project.faults.push(String(error)));
  const sees = (text) => page.waitForFunction((text) => document.body.textContent.includes(text), {}, text);
  const click = (selector) => page.locator(selector).click();
  const judge = async (decision) => {
    await click(".review-bar > .row > .button");
    await click(`dialog input[aria-label="${decision}"]`);
    await click("dialog footer .button.primary");
  };

  await page.goto(new URL("/dashboard", project.url).href);
  await sees("Nothing waits for review");
  const review_id = await project.propose(tide(3), { intent: "Raise the base" });
  await click(".queue-row");
  await click('.number.new[data-number="2"]');
  await page.waitForSelector("textarea:focus");
  await page.keyboard.type("The gauge reads 4.");
  await click("button::-p-text(Add to review)");
  await judge("Request changes");
  await sees("You requested changes");

  await project.propose(tide(4), { review_id, intent: "Raise the base" });
  await click("button::-p-text(Show what changed)");
  await sees("let base = 4;");
  await judge("Approve");
  await sees("You approved");

  const { verdicts, findings } = project.history(review_id);
  assert.deepEqual(
    verdicts.map(({ round, verdict, origin }) => [round, verdict, origin]),
    [
      [1, "changes_requested", "page"],
      [2, "approved", "page"],
    ],
  );
  assert.deepEqual(
    findings.map(({ path, line, message }) => [path, line, message]),
    [["tide.rs", 2, "The gauge reads 4."]],
  );
});
