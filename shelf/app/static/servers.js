// Each server's name and colour. The colour follows its place in the config, so it is the same in every run.

import { request } from "./channel.js";
import { el, toast } from "./dom.js";

const HUES = 8;
const servers = new Map();

export function rememberServers(list) {
  list.forEach((server, place) => servers.set(server.id, { name: server.name, hue: `hue-${place % HUES}` }));
}

export const serverName = (id) => servers.get(id)?.name ?? "";
export const hue = (id) => servers.get(id)?.hue ?? "hue-host";

/** `state` is what a tool is on that server: offered, hidden, shadowed or down. */
export function badge(id, state = "offered") {
  const note = state !== "offered" && el("em", ` ${state}`);
  return el(`span.badge.${hue(id)}.${state}`, el("span", serverName(id)), note);
}

/** For a command about a server. Its reply, if it has one, is news for the person. */
export async function serverCommand(command) {
  const news = await request(command).catch((error) => error.message);
  if (news) toast(news);
}
