// Preloaded into a server that would listen on every interface: it gets a free loopback port, and prints it.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (...args) {
  this.once("listening", () => console.log(`listening ${this.address().address}:${this.address().port}`));
  return listen.call(this, 0, "127.0.0.1", ...args.filter((arg) => typeof arg === "function"));
};
