// A plugin for opencode and an extension for Pi. Both choose among many providers as they run, so their
// model requests are turned towards the proxy as they leave, each with the address that it was meant for.
// proxy/addresses.py explains the URLs.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const ENDPOINT = /\/(chat\/completions|responses|responses\/compact)$|(?<=\/v1|\/anthropic)\/(messages)$/;
const GEMINI = /(\/v1\w*\/(projects\/.+\/)?(publishers\/\w+\/)?models\/[^/]+|\/v1internal):(generate|streamGenerate)Content$/;
const TOKEN_AND_PROJECT = /^(\/t\/[^/]+)?(\/_project\/[^/]+)?/;
const INSTALLED = Symbol.for("standfast.redirect");

function note(folder, origin) {
  if (!folder) return;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, encodeURIComponent(origin)), "", { mode: 0o600 });
}

function redirected(address, { base, origins, upstream, relayed, passed }) {
  const url = URL.canParse(address) && new URL(String(address).replace(/^ws/, "http"));
  const endpoint = url && url.protocol.startsWith("http") && (ENDPOINT.exec(url.pathname) ?? GEMINI.exec(url.pathname));
  if (!endpoint) return undefined;
  // It points at the proxy already, by `standfast setup`, and still needs this run's project and modes.
  if (url.origin === new URL(base).origin) return base + url.pathname.replace(TOKEN_AND_PROJECT, "") + url.search;
  // Gemini's requests keep their own provider, and go past a team's server that would refuse them.
  const gemini = GEMINI.test(endpoint[0]);
  if (gemini && relayed && !relayed.includes(url.origin)) return note(passed, url.origin);
  if (upstream && !gemini) return upstream + endpoint[0] + url.search;
  note(origins, url.origin);
  return `${base}/_to/${url.protocol.slice(0, -1)}/${encodeURI(url.host)}${url.pathname}${url.search}`;
}

function install(route) {
  globalThis.fetch = new Proxy(globalThis.fetch, {
    apply(fetch, self, [input, init]) {
      const request = input instanceof Request ? input : undefined;
      const posts = (init?.method ?? request?.method)?.toUpperCase() === "POST";
      // A request that is signed for AWS would not survive a pin.
      const signed = new Headers(init?.headers ?? request?.headers).has("x-amz-date");
      const url = posts && !signed && redirected(request?.url ?? input, route);
      return fetch.call(self, url ? (request ? new Request(url, request) : url) : input, init);
    },
  });
  if (!globalThis.WebSocket) return;
  globalThis.WebSocket = new Proxy(globalThis.WebSocket, {
    construct: (WebSocket, [address, ...rest], target) =>
      Reflect.construct(WebSocket, [redirected(address, route)?.replace(/^http/, "ws") ?? address, ...rest], target),
  });
}

// `standfast setup --write` gives the route as the plugin's options. That of a `standfast run` on top of it wins.
export default async function standfast(_, options) {
  const route = process.env.STANDFAST_REDIRECT ? JSON.parse(process.env.STANDFAST_REDIRECT) : options;
  if (route?.base && !globalThis[INSTALLED]) {
    globalThis[INSTALLED] = true;
    install(route);
  }
  return {};
}
