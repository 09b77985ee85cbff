// The reference server over HTTP. By itself it listens on every interface, at a fixed port.
import console from "node:console";
import { Server } from "node:http";

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.error(`http://127.0.0.1:${this.address().port}/mcp`));
};
await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
