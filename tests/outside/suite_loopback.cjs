// Preloaded into the conformance suite, whose mock servers would listen on every interface.
// Node looks an address up before it binds, but the suite reads its port at once. So the lookup answers at once.
const dns = require("node:dns");
const { Server } = require("node:net");

const LOOPBACK = "127.0.0.1";
const { listen } = Server.prototype;
Server.prototype.listen = function (where, ...rest) {
  const { lookup } = dns;
  dns.lookup = (host, options, found) =>
    options.all ? found(null, [{ address: LOOPBACK, family: 4 }]) : (found ?? options)(null, LOOPBACK, 4);
  try {
    const port = typeof where === "function" ? 0 : Number(where?.port ?? where ?? 0);
    return listen.call(this, port, LOOPBACK, ...[where, ...rest].filter((arg) => typeof arg === "function"));
  } finally {
    dns.lookup = lookup;
  }
};
