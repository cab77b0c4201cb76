// Preloaded into the conformance suite, whose servers would listen on every interface.
// Some read their port straight after listen(), so the address is changed where the socket is bound.
const { Server } = require("node:net");

const bind = Server.prototype._listen2;
if (!bind) throw new Error("This Node binds its sockets in another way.");
Server.prototype._listen2 = function (address, port, family, ...rest) {
  const isTcp = port !== -1;
  return isTcp ? bind.call(this, "127.0.0.1", port, 4, ...rest) : bind.call(this, address, port, family, ...rest);
};
